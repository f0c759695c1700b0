"""One repository's metadata on one ECU: fetch, have `Trust` decide, then store (5.4.4.2)."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime

from tuf.api.metadata import MetaFile, Snapshot, Targets, Timestamp

from ota_core.errors import Rejected, RejectionCode, Unavailable, concerning
from ota_core.uptane.layout import MetadataName, Repository, Role
from ota_core.uptane.metadata import SIZE_CAPS, Document, Signed, listed_targets, parse
from ota_core.uptane.trust import Trust, is_listed_file
from vehicle_client.ports import Storage
from vehicle_client.state import EcuConfig

Fetch = Callable[[Repository, MetadataName, int], bytes | None]
"""Return a file, or at least that many of its first bytes; None if there is no such file."""

_MAX_ROOTS_PER_CYCLE = 256
_REFRESHED = (Role.TIMESTAMP, Role.SNAPSHOT, Role.TARGETS)


class TrustStore:
    def __init__(self, repository: Repository, storage: Storage, ecu: EcuConfig) -> None:
        self._repository = repository
        self._storage = storage
        root = self._read(MetadataName(Role.ROOT))
        if root is None:
            raise Unavailable(f"this ECU has no {repository} Root")
        vehicle = ecu.vehicle if repository is Repository.DIRECTOR else None
        with self._concerning(Role.ROOT):
            self.trust = replace(Trust.first(root, ecu.algorithms), vehicle=vehicle)

    @staticmethod
    def store_first_root(repository: Repository, storage: Storage, root: bytes) -> None:
        storage.write(_record(repository, MetadataName(Role.ROOT)), root)

    def follow_roots(self, fetch: Fetch) -> None:
        """5.4.4.3."""
        for _ in range(_MAX_ROOTS_PER_CYCLE):
            name = MetadataName(Role.ROOT, self.trust.root.version + 1)
            with self._concerning(Role.ROOT):
                data = self._fetch_optional(fetch, name)
                if data is None:
                    return
                following = self.trust.after_root(data)
                self._forget_what_old_keys_signed(following)
            self._write(name, data)  # kept, for a Secondary that is further behind
            self._write(MetadataName(Role.ROOT), data)
            self.trust = following

    def check_root(self, now: datetime) -> None:
        with self._concerning(Role.ROOT):
            self.trust.check_root_is_current(now)

    def refresh(self, fetch: Fetch, now: datetime) -> Targets:
        """Full verification. An unchanged file is not fetched again, but is checked again."""
        self.check_root(now)
        with self._concerning(Role.TIMESTAMP):
            data = self._fetch(fetch, MetadataName(Role.TIMESTAMP))
            timestamp = self._keep(self.trust.timestamp(data, self._stored(Timestamp), now))
        with self._concerning(Role.SNAPSHOT):
            listed = timestamp.snapshot_meta
            data = self._stored_or_fetched(fetch, Role.SNAPSHOT, listed)
            snapshot = self._keep(self.trust.snapshot(data, listed, self._stored(Snapshot), now))
        with self._concerning(Role.TARGETS):
            listed = listed_targets(snapshot)
            data = self._stored_or_fetched(fetch, Role.TARGETS, listed)
            return self._keep(self.trust.targets(data, listed, self._stored(Targets), now))

    def refresh_targets_alone(self, fetch: Fetch, now: datetime) -> Targets:
        """Partial verification (5.4.4.1)."""
        self.check_root(now)
        with self._concerning(Role.TARGETS):
            data = self._fetch(fetch, MetadataName(Role.TARGETS))
            return self._keep(self.trust.targets(data, None, self._stored(Targets), now))

    def roots_after(self, version: int) -> dict[MetadataName, bytes]:
        newer = range(version + 1, self.trust.root.version + 1)
        return self._existing([MetadataName(Role.ROOT, number) for number in newer])

    def current(self, roles: tuple[Role, ...] = _REFRESHED) -> dict[MetadataName, bytes]:
        return self._existing([MetadataName(role) for role in roles])

    def _forget_what_old_keys_signed(self, following: Trust) -> None:
        """A thief may have pushed versions sky-high, so new keys start their count afresh."""
        replaced = {role for role in _REFRESHED if following.has_other_keys(role, self.trust)}
        if replaced:
            # Timestamp and Snapshot also remember the versions of the files that they list.
            for role in replaced | {Role.TIMESTAMP, Role.SNAPSHOT}:
                self._storage.delete(_record(self._repository, MetadataName(role)))

    def _stored_or_fetched(self, fetch: Fetch, role: Role, listed: MetaFile) -> bytes:
        stored = self._read(MetadataName(role))
        if stored is not None and listed.hashes and is_listed_file(stored, listed):
            return stored
        return self._fetch(fetch, MetadataName(role, listed.version), listed)

    def _fetch(self, fetch: Fetch, name: MetadataName, listed: MetaFile | None = None) -> bytes:
        data = self._fetch_optional(fetch, name, listed)
        if data is None:
            raise Unavailable(f"the {self._repository} repository has no {name}")
        return data

    def _fetch_optional(
        self, fetch: Fetch, name: MetadataName, listed: MetaFile | None = None
    ) -> bytes | None:
        cap = SIZE_CAPS[name.kind]
        limit = min(cap, listed.length or cap) if listed else cap
        data = fetch(self._repository, name, limit + 1)
        if data is None or len(data) <= limit:
            return data
        if listed and limit == listed.length and not is_listed_file(data[:limit], listed):
            return data[:limit]  # another file, not a padded one: `Trust` will say so
        raise Rejected(RejectionCode.TOO_LARGE, f"it goes on past {limit:,} bytes")

    def _stored(self, kind: type[Signed]) -> Document[Signed] | None:
        data = self._read(MetadataName(Role(kind.type)))
        return None if data is None else parse(kind, data)

    def _keep(self, document: Document[Signed]) -> Signed:
        name = MetadataName(Role(document.signed.type))
        if self._read(name) != document.data:  # spare the flash
            self._write(name, document.data)
        return document.signed

    def _existing(self, names: list[MetadataName]) -> dict[MetadataName, bytes]:
        return {name: data for name in names if (data := self._read(name)) is not None}

    def _read(self, name: MetadataName) -> bytes | None:
        return self._storage.read(_record(self._repository, name))

    def _write(self, name: MetadataName, data: bytes) -> None:
        self._storage.write(_record(self._repository, name), data)

    def _concerning(self, role: Role) -> AbstractContextManager[None]:
        return concerning(f"{self._repository.title()} {role.title()}")


def _record(repository: Repository, name: MetadataName) -> str:
    return f"{repository}/{name}"
