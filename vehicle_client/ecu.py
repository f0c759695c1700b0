"""One ECU's own checks (5.4.3). The Primary and every Secondary run the same ones."""

import secrets
from collections.abc import Iterable, Sequence

from ota_core.errors import Rejected, RejectionCode, concerning
from ota_core.image import Image
from ota_core.package.verification import check_hardware, check_release, verify_package
from ota_core.quorum import Quorum
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.messages import EcuReport, Rejection, attested_time
from ota_core.uptane.targets import Target, checked_against, entries
from ota_core.uptane.trust import check_repositories_agree
from vehicle_client.ports import Hooks, ImageStore, Sink, Storage
from vehicle_client.provisioning import load_identity
from vehicle_client.slots import Slots
from vehicle_client.state import EcuConfig, StateRecord, Verification
from vehicle_client.trust_store import Fetch, TrustStore


class Ecu:
    def __init__(
        self, config: EcuConfig, storage: Storage, images: ImageStore, hooks: Hooks
    ) -> None:
        self.config = config
        self._state = StateRecord(storage)
        self.identity = load_identity(storage)
        self.slots = Slots(self._state, images, hooks)
        self.stores = {name: TrustStore(name, storage, config) for name in Repository}
        self._nonce: str | None = None
        self._directed: Target | None = None

    def follow_roots(self, fetch: Fetch) -> None:
        for store in self.stores.values():
            store.follow_roots(fetch)

    def new_nonce(self) -> str:
        self._nonce = secrets.token_hex(16)
        return self._nonce

    def accept_time(self, attestation: bytes) -> None:
        nonce, self._nonce = self._nonce, None
        with concerning("time attestation"):
            if nonce is None:
                raise Rejected(RejectionCode.UNTRUSTED_TIME, "this ECU did not ask for one")
            authority = self.stores[Repository.DIRECTOR].trust.authority(Role.TIME)
            state, keys = self._state.current, sorted(authority.keys)
            floor = state.time if keys == state.time_keys else None
            now = attested_time(attestation, authority, nonce, floor)
        self._state.change(time=now, time_keys=keys)

    def refresh_director(self, fetch: Fetch) -> list[Target]:
        """What the Director wants on this vehicle, at this ECU's level of verification."""
        director, now = self.stores[Repository.DIRECTOR], self._state.current.time
        if self.config.verification is Verification.FULL:
            return entries(director.refresh(fetch, now))
        return entries(director.refresh_targets_alone(fetch, now))

    def check_with_image_repository(self, fetch: Fetch, directed: Sequence[Target]) -> None:
        image, now = self.stores[Repository.IMAGE], self._state.current.time
        if self.config.verification is Verification.PARTIAL:
            image.check_root(now)  # it lists the package keys
            return
        listed = image.refresh(fetch, now)
        for target in directed:
            check_repositories_agree(target, listed.targets.get(target.image.name))

    def prepare(self, fetch: Fetch) -> bool:
        """Verify this ECU's own entry, before any download. Say whether it will take the image."""
        self._directed = None
        own = [target for target in self.refresh_director(fetch) if self.config.id in target.ecus]
        if not own:
            raise Rejected(RejectionCode.METADATA_MISMATCH, "the Director lists no image for it")
        self.check_with_image_repository(fetch, own)
        target = own[0]
        with concerning(target.image.name):
            check_hardware(target.hardware_ids, self.config.hardware)
            check_hardware([target.ecus[self.config.id]], self.config.hardware)
            check_release(target.image.release, self.slots.floor)
        if target.image.is_same_software(self._state.current.unhealthy):
            return False
        self._directed = target
        return True

    def stage(self, package: Iterable[bytes]) -> None:
        """Check a package against the entry and the OEM's keys as it fills the spare slot."""
        target, self._directed = self._directed, None
        if target is None:
            raise Rejected(RejectionCode.METADATA_MISMATCH, "no verified metadata lists a package")

        def unpack(sink: Sink) -> Image:
            listed_bytes = checked_against(package, target.length, target.hashes)
            verified = verify_package(listed_bytes, self.package_quorums(), sink)
            check_hardware([verified.header.hardware_id], self.config.hardware)
            check_release(verified.header.release, self.slots.floor)
            if verified.named(target.image.name) != target.image:
                raise Rejected(
                    RejectionCode.METADATA_MISMATCH, "it holds another image than listed"
                )
            return target.image

        with concerning(f"package {target.image.name}"):
            self.slots.stage(unpack)

    def package_quorums(self) -> Sequence[Quorum]:
        return self.stores[Repository.IMAGE].trust.authority(Role.PACKAGE).quorums

    def note_rejection(self, rejected: Rejected) -> None:
        """Every report carries it, until the Director has one."""
        self._state.change(rejection=Rejection.of(rejected))

    def clear_rejection(self) -> None:
        self._state.change(rejection=None)

    def report(self) -> bytes:
        # Stored before it is used, so that a power cut cannot make this ECU repeat a counter.
        self._state.change(report_counter=self._state.current.report_counter + 1)
        state = self._state.current
        return EcuReport(
            vehicle=self.config.vehicle,
            ecu=self.config.id,
            hardware=self.config.hardware,
            installed=self.slots.running,
            rejection=state.rejection,
            time=state.time,
            counter=state.report_counter,
        ).seal(self.identity)
