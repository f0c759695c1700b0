"""The Primary's update cycle (5.4.2)."""

from collections.abc import Mapping
from contextlib import closing

from ota_core.errors import Rejected, RejectionCode, concerning
from ota_core.uptane.messages import EcuReport
from ota_core.uptane.targets import Target, checked_against
from vehicle_client.cycle import CycleResult, run_cycle
from vehicle_client.ecu import Ecu
from vehicle_client.manifest import send_manifest
from vehicle_client.members import LinkedSecondary, Member, OwnEcu
from vehicle_client.ports import ImageStore, Link
from vehicle_client.uplink import Uplink

_DOWNLOAD = "download"


class Primary:
    def __init__(
        self, ecu: Ecu, uplink: Uplink, downloads: ImageStore, secondaries: Mapping[str, Link]
    ) -> None:
        self._ecu = ecu
        self._uplink = uplink
        self._downloads = downloads
        self._secondaries = {
            name: LinkedSecondary(name, link, ecu.stores) for name, link in secondaries.items()
        }
        self._members: dict[str, Member] = {ecu.config.id: OwnEcu(ecu), **self._secondaries}

    def update(self) -> CycleResult:
        """Run one cycle to its end."""
        return run_cycle(self._ecu, self._attempt, self._send_manifest)

    def _attempt(self, result: CycleResult) -> None:
        self._synchronise()
        if pending := self._pending(self._send_manifest()):
            self._install(pending, result)

    def _synchronise(self) -> None:
        """Roots come before time, since they list its key; time comes before any expiry."""
        self._ecu.follow_roots(self._uplink.metadata)
        nonces = [self._ecu.new_nonce(), *(ecu.new_nonce() for ecu in self._secondaries.values())]
        attestation = self._uplink.time(nonces)
        self._ecu.accept_time(attestation)
        for secondary in self._secondaries.values():
            secondary.synchronise(attestation)

    def _send_manifest(self) -> dict[str, EcuReport]:
        return send_manifest(self._uplink, self._ecu, self._members)

    def _pending(self, reports: Mapping[str, EcuReport]) -> dict[str, Target]:
        """By ECU, the images that both repositories vouch for and that are not yet running."""
        directed = self._ecu.refresh_director(self._uplink.metadata)
        wanted = {ecu: target for target in directed for ecu in target.ecus}
        if strangers := wanted.keys() - self._members.keys():
            detail = f"the Director lists {min(strangers)!r}, which is not in this vehicle"
            raise Rejected(RejectionCode.WRONG_VEHICLE, detail)
        pending = {
            ecu: target
            for ecu, target in wanted.items()
            if not target.image.is_same_software(reports[ecu].installed)
        }
        if pending:
            self._ecu.check_with_image_repository(self._uplink.metadata, directed)
        return pending

    def _install(self, pending: Mapping[str, Target], result: CycleResult) -> None:
        """Every ECU of a release takes its image, or none does."""
        members = {ecu: self._members[ecu] for ecu in pending}
        if not all(member.prepare() for member in members.values()):
            return
        for target in {target.file_name: target for target in pending.values()}.values():
            self._distribute(target, [members[ecu] for ecu in target.ecus if ecu in members])
        try:
            result.unhealthy = [ecu for ecu, member in members.items() if not member.try_staged()]
        except Exception:
            self._revert(members)
            raise
        if result.unhealthy:
            self._revert(members)
            return
        for ecu, member in members.items():
            member.commit()
            result.installed[ecu] = pending[ecu].image

    def _distribute(self, target: Target, recipients: list[Member]) -> None:
        """5.4.2.4: no byte goes on to another ECU until the whole package matches its entry."""
        try:
            with (
                concerning(f"package {target.image.name}"),
                closing(self._uplink.package(target.file_name)) as download,
                self._downloads.writing(_DOWNLOAD) as sink,
            ):
                for chunk in checked_against(download, target.length, target.hashes):
                    sink(chunk)
            for member in recipients:
                member.stage(self._downloads.chunks(_DOWNLOAD))
        finally:
            self._downloads.delete(_DOWNLOAD)

    @staticmethod
    def _revert(members: Mapping[str, Member]) -> None:
        for member in members.values():
            member.revert()
