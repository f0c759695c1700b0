"""One series of metadata in SQL: the Image repository's, or the Director's for one vehicle."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Select, select
from tuf.api.metadata import TOP_LEVEL_ROLE_NAMES, MetaFile, Targets

from cloud_repo.programs import Program
from cloud_repo.tables import MetadataRow
from ota_core.uptane import issuing
from ota_core.uptane.envelope import Signers
from ota_core.uptane.identity import KnownKeys
from ota_core.uptane.layout import EXTENSION, KeyRole, MetadataName, Repository, Role
from ota_core.uptane.metadata import parse
from ota_core.uptane.targets import Target, entries
from ota_core.uptane.tuf_keys import signers
from ota_service.errors import NotFound


@dataclass(frozen=True)
class Shelf:
    program: Program
    repository: Repository
    vehicle: str | None = None

    def find(self, role: str, version: int | None = None) -> MetadataRow | None:
        """That version, or the latest."""
        query = self._rows(role).order_by(MetadataRow.version.desc()).limit(1)
        if version is not None:
            query = query.filter_by(version=version)
        return self.program.session.scalar(query)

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
    ) -> None:
        self.program.session.add(
            MetadataRow(
                **self._series(role),
                version=version,
                expires=int(expires.timestamp()),
                listed_version=listed_version,
                key_changes=self.program.row.key_changes,
                content=content,
            )
        )

    def is_due(self, role: Role) -> bool:
        return self._is_due(self.find(role))

    def direct(self, wanted: dict[str, Target], identities: dict[str, KnownKeys]) -> None:
        """Issue the Director's Targets, unless the current one still says this."""
        current = self.find(Role.TARGETS)
        if current is None or self._is_due(current) or _said(current) != (wanted, identities):
            version, now, keys = self._after(current), self.program.now, self._keys(Role.TARGETS)
            content = issuing.issue_targets(
                version, now, wanted.values(), keys, self.vehicle, identities=identities
            )
            self.add(Role.TARGETS, version, content, self._expiry(Role.TARGETS))

    def seal(self, *, relist: bool = False) -> None:
        """Bring Snapshot and then Timestamp up to date with the latest Targets, and the clock.

        `relist` is for when a delegated file has changed.
        """
        for role, listed_role in ((Role.SNAPSHOT, Role.TARGETS), (Role.TIMESTAMP, Role.SNAPSHOT)):
            listed = self.find(listed_role)
            if listed is None:
                return
            current = self.find(role)
            unchanged = current and current.listed_version == listed.version and not relist
            if unchanged and not self._is_due(current):
                continue
            version = self._after(current)
            content = self._issue(role, version, issuing.pin(listed.version, listed.content))
            self.add(role, version, content, self._expiry(role), listed.version)
            if current and role is Role.TIMESTAMP:
                self.program.session.delete(current)  # no route can name an old Timestamp

    def _issue(self, role: Role, version: int, listed: MetaFile) -> bytes:
        now, keys = self.program.now, self._keys(role)
        if role is Role.TIMESTAMP:
            return issuing.issue_timestamp(version, now, listed, keys, self.vehicle)
        return issuing.issue_snapshot(version, now, listed, keys, self.vehicle, self._delegated())

    def _delegated(self) -> dict[str, MetaFile]:
        """Every one there has been: a vehicle takes one that vanishes for a rollback."""
        if self.repository is Repository.DIRECTOR:
            return {}
        names = (
            select(MetadataRow.role)
            .distinct()
            .filter_by(program=self.program.id, repository=self.repository)
            .where(MetadataRow.role.not_in(TOP_LEVEL_ROLE_NAMES))
        )
        rows = filter(None, map(self.find, self.program.session.scalars(names).all()))
        return {row.role: issuing.pin(row.version, row.content) for row in rows}

    def _is_due(self, row: MetadataRow | None) -> bool:
        if row is None or row.key_changes != self.program.row.key_changes:
            return True
        if row.version <= self.program.row.version_floor:
            return True
        expires = datetime.fromtimestamp(row.expires, UTC)
        return issuing.is_due(Role(row.role), expires, self.program.now)

    def _after(self, row: MetadataRow | None) -> int:
        return max(row.version if row else 0, self.program.row.version_floor) + 1

    def _expiry(self, role: Role) -> datetime:
        return self.program.now + issuing.LIFETIMES[role]

    def _keys(self, role: Role) -> Signers:
        return signers(self.program.keys(KeyRole.of(self.repository, role)))

    def _rows(self, role: str) -> Select[MetadataRow]:
        return select(MetadataRow).filter_by(**self._series(role))

    def _series(self, role: str) -> dict[str, str]:
        return {
            "program": self.program.id,
            "repository": self.repository,
            "vehicle": "" if role is Role.ROOT else self.vehicle or "",  # one Root serves all
            "role": role,
        }


def _said(row: MetadataRow) -> tuple[dict[str, Target], dict[str, KnownKeys]]:
    targets = parse(Targets, row.content).signed
    ecus = targets.unrecognized_fields[EXTENSION].get("identities", {})
    identities = {ecu: KnownKeys(**keys) for ecu, keys in ecus.items()}
    return {target.image.name: target for target in entries(targets)}, identities
