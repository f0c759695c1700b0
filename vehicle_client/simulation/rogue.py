"""A Primary in the attacker's hands. It checks nothing, and pushes what it is sent to real ECUs."""

import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress

from ota_core.errors import Unavailable
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.layout import MetadataName, Repository
from ota_core.uptane.messages import EcuReport
from ota_core.uptane.targets import Target
from vehicle_client.ecu.checks import Ecu
from vehicle_client.link.protocol import Bundle, Operation
from vehicle_client.ports import Link
from vehicle_client.primary.cycle import Cycle, CycleResult
from vehicle_client.primary.ecu_handles import Reporter, SecondaryHandle
from vehicle_client.primary.manifest import send_manifest
from vehicle_client.simulation.credulous import CredulousUplink, directed
from vehicle_client.uplink.requests import Refused, Uplink

_Files = Mapping[Repository, Mapping[MetadataName, bytes]]


class RoguePrimary:
    def __init__(
        self, ecu: Ecu, uplink: Uplink, links: Mapping[str, Link], offers_to: Collection[str]
    ) -> None:
        self._ecu = ecu
        self._network = CredulousUplink(uplink)
        self._secondaries = {name: _Victim(name, link, ecu) for name, link in links.items()}
        self._offers_to = offers_to

    def update(self) -> CycleResult:
        cycle = Cycle(self._ecu)
        return cycle.run(lambda: self._push(cycle), lambda: None)  # it tells on nobody

    def _push(self, cycle: Cycle) -> None:
        network = self._network
        reporters: dict[str, Reporter] = {**self._secondaries, self._ecu.config.id: self._ecu}
        with suppress(Refused):  # it needs nothing of the Director
            send_manifest(network.uplink, self._ecu, reporters)
        files = {repository: network.listing(repository) for repository in Repository}
        wanted = {ecu: each for each in directed(files[Repository.DIRECTOR]) for ecu in each.ecus}
        for name, secondary in self._secondaries.items():
            with suppress(Unavailable), cycle.noting_rejection():
                if (target := wanted.get(name)) and not secondary.runs(target):
                    secondary.synchronise_as_far_as_it_will(network, cycle)
                    if secondary.install(network, files, target):
                        cycle.result.installed[name] = target.image
                elif name in self._offers_to:
                    secondary.synchronise_as_far_as_it_will(network, cycle)
                    secondary.offer(files)


class _Victim(SecondaryHandle):
    def runs(self, target: Target) -> bool:
        report = EcuReport.read_unverified(Envelope.parse(self.report()))
        return target.image.is_same_software(report.installed)

    def synchronise_as_far_as_it_will(self, network: CredulousUplink, cycle: Cycle) -> None:
        """A Secondary that refuses a Root, or the time, still goes by what it has."""
        attestation = network.uplink.time([self.new_nonce()])
        held = self._greeted().root_versions
        roots = {name: network.roots_after(name, held[name]) for name in Repository}
        with cycle.noting_rejection():
            self._send(Operation.SYNC, _bundle(roots, attestation))

    def offer(self, files: _Files) -> None:
        self._send(Operation.OFFER, _bundle(files))

    def install(self, network: CredulousUplink, files: _Files, target: Target) -> bool:
        self._send(Operation.EVALUATE, _bundle(files))
        with tempfile.TemporaryFile() as file:
            self.stage(network.download(target, file))
        self.verify(target.image)
        return self.commit() == target.image


def _bundle(files: _Files, attestation: bytes = b"") -> Bundle:
    bundle = Bundle(time=attestation.decode())
    for repository, named in files.items():
        for name, data in named.items():
            bundle.add(repository, name, data)
    return bundle
