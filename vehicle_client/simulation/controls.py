"""Deliberately weak clients, on which an attack can be seen to work.

Both follow the Director's Targets unverified, and install whenever the listed hash is not the
running one. They differ only in how they open a package.
"""

from collections.abc import Callable, Iterable, Sequence

from tuf.api.metadata import Snapshot, Targets, Timestamp

from ota_core.errors import Unavailable, concerning
from ota_core.package.layout import Contents, read_unverified
from ota_core.package.verification import check_release, verify_package
from ota_core.uptane.layout import MetadataName, Repository, Role
from ota_core.uptane.metadata import SIZE_CAPS, Signed, listed_targets, parse
from ota_core.uptane.targets import Target, entries
from vehicle_client.cycle import Cycle, CycleResult
from vehicle_client.ecu import Ecu
from vehicle_client.manifest import send_manifest
from vehicle_client.ports import Sink
from vehicle_client.slots import Progress
from vehicle_client.uplink import Pace, Uplink

OpenPackage = Callable[[Ecu, Iterable[bytes], Sink], Contents]


def open_unprotected(_ecu: Ecu, package: Iterable[bytes], sink: Sink) -> Contents:
    """Checks nothing."""
    return read_unverified(package, sink)[1]


def open_signed_package(ecu: Ecu, package: Iterable[bytes], sink: Sink) -> Contents:
    """The scheme of La Manna et al.: the OEM's signature, and the release counter."""
    verified = verify_package(package, ecu.package_quorums(), sink)
    check_release(verified.header.release, ecu.slots.floor)
    return verified


class ControlClient:
    def __init__(
        self, primary: Ecu, ecus: Sequence[Ecu], uplink: Uplink, open_package: OpenPackage
    ) -> None:
        self._primary = primary
        self._ecus = {ecu.config.id: ecu for ecu in ecus}
        self._uplink = uplink
        self._open_package = open_package

    def update(self) -> CycleResult:
        cycle = Cycle(self._primary)

        def report_news() -> None:
            if cycle.has_news:
                self._send_manifest()

        return cycle.run(lambda: self._follow_director(cycle.result), report_news)

    def _send_manifest(self) -> None:
        send_manifest(self._uplink, self._primary, self._ecus)

    def _follow_director(self, result: CycleResult) -> None:
        self._send_manifest()
        timestamp = self._unverified(Timestamp, None)
        snapshot = self._unverified(Snapshot, timestamp.snapshot_meta.version)
        for target in entries(self._unverified(Targets, listed_targets(snapshot).version)):
            for ecu in (self._ecus[name] for name in target.ecus if name in self._ecus):
                running = ecu.slots.confirmed
                if running is None or running.sha256 != target.image.sha256:
                    self._install(ecu, target, result)

    def _install(self, ecu: Ecu, target: Target, result: CycleResult) -> None:
        name, server = target.image.name, self._uplink.server
        path = self._uplink.routes.target(target.file_name)
        with (
            concerning(f"package {name}"),
            server.download(path, 0, Pace(server.stopwatch)) as part,
        ):
            image = ecu.slots.stage(
                lambda sink: self._open_package(ecu, part.chunks, sink).named(name)
            )
        if ecu.slots.verify(image) is Progress.DONE:
            ecu.slots.commit()
            result.installed[ecu.config.id] = image
        else:
            ecu.slots.revert()
            result.fell_back[ecu.config.id] = image

    def _unverified(self, kind: type[Signed], version: int | None) -> Signed:
        name = MetadataName(Role(kind.type), version)
        data = self._uplink.metadata(Repository.DIRECTOR, name, SIZE_CAPS[name.kind])
        if data is None:
            raise Unavailable(f"the Director has no {name}")
        return parse(kind, data).signed
