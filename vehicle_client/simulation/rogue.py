"""A Primary in the attacker's hands. It checks nothing, and pushes what it is sent to real ECUs."""

import tempfile
from collections.abc import Mapping

from ota_core.uptane.layout import MetadataName, Repository
from ota_core.uptane.targets import Target
from vehicle_client.ecu.checks import Ecu
from vehicle_client.link.protocol import Bundle, Operation
from vehicle_client.ports import Link
from vehicle_client.primary.cycle import Cycle, CycleResult
from vehicle_client.primary.ecu_handles import Reporter, SecondaryHandle
from vehicle_client.primary.manifest import send_manifest
from vehicle_client.simulation.credulous import CredulousUplink, directed
from vehicle_client.uplink.requests import Uplink

_Files = Mapping[Repository, Mapping[MetadataName, bytes]]


class RoguePrimary:
    def __init__(self, ecu: Ecu, uplink: Uplink, links: Mapping[str, Link]) -> None:
        self._ecu = ecu
        self._network = CredulousUplink(uplink)
        self._secondaries = {name: _Victim(name, link, ecu) for name, link in links.items()}

    def update(self) -> CycleResult:
        cycle = Cycle(self._ecu)
        return cycle.run(lambda: self._push(cycle.result), lambda: None)  # it tells on nobody

    def _push(self, result: CycleResult) -> None:
        network = self._network
        reporters: dict[str, Reporter] = {**self._secondaries, self._ecu.config.id: self._ecu}
        reports = send_manifest(network.uplink, self._ecu, reporters)
        files = {repository: network.listing(repository) for repository in Repository}
        for target in directed(files[Repository.DIRECTOR]):
            for name in sorted(target.ecus.keys() & self._secondaries.keys() & reports.keys()):
                if not target.image.is_same_software(reports[name].installed):
                    self._secondaries[name].force(network, files, target)
                    if self._secondaries[name].commit() == target.image:
                        result.installed[name] = target.image


class _Victim(SecondaryHandle):
    def force(self, network: CredulousUplink, files: _Files, target: Target) -> None:
        attestation = network.uplink.time([self.new_nonce()])
        held = self._greeted().root_versions
        roots = {name: network.roots_after(name, held[name]) for name in Repository}
        self._send(Operation.SYNC, _bundle(roots, attestation))
        self._send(Operation.EVALUATE, _bundle(files))
        with tempfile.TemporaryFile() as file:
            self.stage(network.download(target, file))
        self.verify(target.image)


def _bundle(files: _Files, attestation: bytes = b"") -> Bundle:
    bundle = Bundle(time=attestation.decode())
    for repository, named in files.items():
        for name, data in named.items():
            bundle.add(repository, name, data)
    return bundle
