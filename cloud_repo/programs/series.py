"""One series of metadata in SQL: the Image repository's, or the Director's for one vehicle."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, delete, insert, select
from tuf.api.metadata import TOP_LEVEL_ROLE_NAMES, MetaFile

from cloud_repo.programs.registry import Program, Programs
from cloud_repo.storage.statements import PROGRAM, given
from cloud_repo.storage.tables import MetadataRow, ProgramRow, as_time
from ota_core.uptane import issuing
from ota_core.uptane.envelope import Signers
from ota_core.uptane.identity import KnownKeys
from ota_core.uptane.layout import KeyRole, MetadataName, Repository, Role
from ota_core.uptane.targets import Target
from ota_core.uptane.tuf_keys import signers
from ota_service.messages.errors import NotFound


class StoredMetadata(NamedTuple):
    """See `MetadataRow`."""

    role: str
    version: int
    expires: int
    listed_version: int | None
    directions: bytes | None
    key_changes: int
    content: bytes


_IN_SERIES = given(MetadataRow.repository, MetadataRow.vehicle, MetadataRow.role)
_IS_VERSION = _IN_SERIES & given(MetadataRow.version)
_FILES = select(*(getattr(MetadataRow, name) for name in StoredMetadata._fields))
_LATEST = _FILES.where(_IN_SERIES).order_by(MetadataRow.version.desc()).limit(1)
_VERSION = _FILES.where(_IS_VERSION)
_SERVED_LATEST, _SERVED_VERSION = (
    query.with_only_columns(MetadataRow.content, ProgramRow.simulated).join(ProgramRow)
    for query in (_LATEST, _VERSION)
)
_ADD = insert(MetadataRow).values(program=PROGRAM)
_NEWEST_SURPLUS = _LATEST.with_only_columns(MetadataRow.version).offset(bindparam("kept"))
_PRUNE = delete(MetadataRow).where(
    _IN_SERIES, MetadataRow.version <= _NEWEST_SURPLUS.correlate(None).scalar_subquery()
)
# A vehicle starts each cycle from the latest Timestamp, so it needs an earlier file only if that
# is replaced in mid-cycle. The Director's are replaced by the vehicle's own check-ins alone.
VERSIONS_KEPT = {Repository.IMAGE: 32, Repository.DIRECTOR: 2}


def stored_file(
    programs: Programs,
    program_id: str,
    repository: Repository,
    name: MetadataName,
    vehicle: str | None = None,
) -> bytes:
    """`MetadataSeries.read` in one statement. Most of what vehicles ask for is this."""
    query = _SERVED_LATEST if name.version is None else _SERVED_VERSION
    series = _series(repository, vehicle, name.role)
    for row in programs.look_up(program_id, query, **series, version=name.version):
        if row.simulated in programs.kinds:
            return bytes(row.content)
    raise NotFound(f"the program {program_id!r} has no {name}")


@dataclass(frozen=True)
class MetadataSeries:
    program: Program
    repository: Repository
    vehicle: str | None = None

    def find(self, role: str, version: int | None = None) -> StoredMetadata | None:
        """That version, or the latest."""
        query = _LATEST if version is None else _VERSION
        row = self.program.run(query, **self._series(role), version=version).first()
        return StoredMetadata._make(row) if row else None

    def read(self, name: MetadataName) -> bytes:
        if row := self.find(name.role, name.version):
            return row.content
        raise NotFound(f"there is no {name}")

    def add(
        self,
        role: str,
        version: int,
        content: bytes,
        expires: datetime,
        listed_version: int | None = None,
        directions: bytes | None = None,
    ) -> StoredMetadata:
        seconds, key_changes = int(expires.timestamp()), self.program.row.key_changes
        stored = StoredMetadata(
            role, version, seconds, listed_version, directions, key_changes, content
        )
        self.program.run(_ADD, **stored._asdict() | self._series(role))
        if role == Role.TIMESTAMP:  # no route can name an old one
            self.program.run(_PRUNE, **self._series(role), kept=1)
        elif role != Role.ROOT and self.program.is_pruned:
            self.program.run(_PRUNE, **self._series(role), kept=VERSIONS_KEPT[self.repository])
        return stored

    def roots(self) -> list[bytes]:
        query = _FILES.where(_IN_SERIES).order_by(MetadataRow.version)
        return [row.content for row in self.program.run(query, **self._series(Role.ROOT))]

    def delegated_roles(self) -> Sequence[str]:
        """Those that have ever had a file."""
        roles = select(MetadataRow.role).where(MetadataRow.role.not_in(TOP_LEVEL_ROLE_NAMES))
        own = roles.distinct().filter_by(program=self.program.id, repository=self.repository)
        return self.program.session.scalars(own).all()

    def is_due(self, role: Role) -> bool:
        return self._is_due(self.find(role))

    def direct(self, wanted: dict[str, Target], identities: dict[str, KnownKeys]) -> None:
        """Issue the Director's Targets, unless the current one still says this; then seal."""
        current, directions = self.find(Role.TARGETS), _digest(wanted, identities)
        if current is None or self._is_due(current) or current.directions != directions:
            version, now, keys = self._after(current), self.program.now, self._keys(Role.TARGETS)
            content = issuing.issue_targets(
                version, now, wanted.values(), keys, self.vehicle, identities=identities
            )
            expires = self._expiry(Role.TARGETS)
            current = self.add(Role.TARGETS, version, content, expires, directions=directions)
        self._listing(Role.TIMESTAMP, self._listing(Role.SNAPSHOT, current))

    def seal(self, *, relist: bool = False) -> None:
        """Bring Snapshot and then Timestamp up to date with the latest Targets, and the clock.

        `relist` is for when a delegated file has changed.
        """
        if targets := self.find(Role.TARGETS):
            self._listing(Role.TIMESTAMP, self._listing(Role.SNAPSHOT, targets, relist=relist))

    def _listing(
        self, role: Role, listed: StoredMetadata, *, relist: bool = False
    ) -> StoredMetadata:
        """The Snapshot or Timestamp that lists `listed`: the current one, if it will do."""
        current = self.find(role)
        is_stale = relist or self._is_due(current)
        if current and current.listed_version == listed.version and not is_stale:
            return current
        version = self._after(current)
        content = self._issue(role, version, issuing.pin(listed.version, listed.content))
        return self.add(role, version, content, self._expiry(role), listed.version)

    def _issue(self, role: Role, version: int, listed: MetaFile) -> bytes:
        now, keys = self.program.now, self._keys(role)
        if role is Role.TIMESTAMP:
            return issuing.issue_timestamp(version, now, listed, keys, self.vehicle)
        return issuing.issue_snapshot(version, now, listed, keys, self.vehicle, self._delegated())

    def _delegated(self) -> dict[str, MetaFile]:
        """Every one there has been: a vehicle takes one that vanishes for a rollback."""
        if self.repository is Repository.DIRECTOR:
            return {}
        rows = filter(None, map(self.find, self.delegated_roles()))
        return {row.role: issuing.pin(row.version, row.content) for row in rows}

    def _is_due(self, row: StoredMetadata | None) -> bool:
        if row is None or row.key_changes != self.program.row.key_changes:
            return True
        if row.version <= self.program.row.version_floor:
            return True
        return issuing.is_due(Role(row.role), as_time(row.expires), self.program.now)

    def _after(self, row: StoredMetadata | None) -> int:
        return max(row.version if row else 0, self.program.row.version_floor) + 1

    def _expiry(self, role: Role) -> datetime:
        return self.program.now + issuing.LIFETIMES[role]

    def _keys(self, role: Role) -> Signers:
        return signers(self.program.keys(KeyRole.of(self.repository, role)))

    def _series(self, role: str) -> dict[str, str]:
        return _series(self.repository, self.vehicle, role)


def _series(repository: Repository, vehicle: str | None, role: str) -> dict[str, str]:
    owner = "" if role is Role.ROOT else vehicle or ""  # one Root serves all
    return {"repository": repository, "vehicle": owner, "role": role}


def _digest(wanted: dict[str, Target], identities: dict[str, KnownKeys]) -> bytes:
    said = [wanted[name].model_dump_json() for name in sorted(wanted)]
    said += [ecu + identities[ecu].model_dump_json() for ecu in sorted(identities)]
    return hashlib.sha256("\n".join(said).encode()).digest()
