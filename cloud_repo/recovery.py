"""Making a restored database fit for vehicles that have seen more than it remembers."""

from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import exists, func, select, update
from tuf.api.metadata import TOP_LEVEL_ROLE_NAMES, Snapshot, Targets

from cloud_repo.api import Holdings, Recovered, RecoveryOrder
from cloud_repo.campaigns.api import CampaignState
from cloud_repo.images.confidentiality import encrypt_once
from cloud_repo.images.inspection import holdings, publication_of
from cloud_repo.images.repository import accept_roots
from cloud_repo.images.suppliers import check_role_name, placeholder
from cloud_repo.programs.online_keys import follow_root
from cloud_repo.programs.registry import Program, Programs
from cloud_repo.programs.series import MetadataSeries
from cloud_repo.storage.blobs import BlobStore, is_whole
from cloud_repo.storage.database import Database
from cloud_repo.storage.tables import AuditRow, CampaignRow, EcuRow, MetadataRow, VehicleRow
from ota_core.config.fields import MAX_COUNTER
from ota_core.errors import InvalidInput, concerning
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.metadata import parse
from ota_core.uptane.targets import Target, entries
from ota_core.uptane.trust import Trust
from ota_service.messages.errors import Conflict
from ota_service.messages.programs import Publication


class Recovery:
    def __init__(self, programs: Programs, database: Database, blobs: BlobStore) -> None:
        self._database = database
        self._programs = programs
        self._blobs = blobs

    def published(self, program_id: str) -> Publication:
        """What the signer has pushed, for a signer whose own backup is older."""
        with self._programs.reading(program_id) as program:
            return publication_of(program)

    def holdings(self, program_id: str) -> Holdings:
        self._database.require_sound()
        with self._programs.reading(program_id) as program:
            return holdings(program)

    def recover(self, program_id: str, order: RecoveryOrder) -> Recovered:
        """Nothing is signed here: the signer's next push, and each check-in, does that."""
        with concerning("Image Targets"):
            targets = parse(Targets, order.publication.image_targets.encode())
            listed = entries(targets.signed)
        spoilt = self._spoilt(program_id, listed)
        with self._programs.writing(program_id, exclusive=True) as program:
            lost_keys = []
            for name in Repository:
                trust = accept_roots(
                    MetadataSeries(program, name), order.publication.roots.get(name, [])
                )
                lost_keys += follow_root(program, name, trust, trust)
            for target in listed:
                if target.is_encrypted and target not in spoilt:
                    encrypt_once(program, self._blobs, target.sha256)
            seen = dict.fromkeys(map(check_role_name, order.suppliers), 0)
            for snapshot in order.snapshots:
                for role, version in _versions_in(program, snapshot).items():
                    seen[role] = max(seen.get(role, 0), version)
            floor = program.row.version_floor = _new_floor(
                program, targets.version, seen.pop(Role.TARGETS, 0), seen.pop(Role.SNAPSHOT, 0)
            )
            recovered = Recovered(
                version_floor=floor,
                lost_keys=sorted(lost_keys),
                lost_images=[target.image.name for target in spoilt],
                suppliers=list(_suspend(program, seen)),
                voided_tokens=_void_tokens(program),  # vehicles first, as a check-in locks them
                paused_campaigns=_pause_campaigns(program),
            )
            program.audit("restored", program.id, f"versions go on above {floor}")
            return recovered

    def _spoilt(self, program_id: str, listed: Sequence[Target]) -> list[Target]:
        """Outside any transaction, since it reads every package."""
        with self._programs.reading(program_id) as program:
            keys = [program.blob_key(each.sha256) for each in listed]
        return [t for t, key in zip(listed, keys, strict=True) if not is_whole(self._blobs, key)]


def _new_floor(program: Program, *seen: int) -> int:
    """The time in milliseconds.

    No series gains a version in each millisecond. So this is above all that was signed since the
    backup, under an earlier restore of it too, of which nothing else could tell.
    """
    floor = int(program.now.timestamp() * 1000)
    own = select(func.max(MetadataRow.version)).filter_by(program=program.id)
    stored = program.session.scalar(own.where(MetadataRow.role.in_(TOP_LEVEL_ROLE_NAMES))) or 0
    logged = program.session.scalar(select(func.max(AuditRow.time)).filter_by(program=program.id))
    reached = max(program.row.version_floor, stored, (logged or 0) * 1000, *seen)
    if reached >= floor + 1000:  # the clock has whole seconds, and this may be a repeat
        raise Conflict(
            f"the repository's clock says {program.now:%Y-%m-%d %H:%M} UTC, which is before "
            "what it has already published; set the clock right"
        )
    return max(floor, reached)


def _versions_in(program: Program, snapshot: str) -> dict[str, int]:
    """By role, its own included. An edge is not trusted, so some Root must vouch for it."""
    for root in reversed(MetadataSeries(program, Repository.IMAGE).roots()):
        if found := Trust.first(root).remembered(Snapshot, snapshot.encode()):
            meta = found.signed.meta
            listed = {name.removesuffix(".json"): meta[name].version for name in meta}
            return listed | {Role.SNAPSHOT: found.version}
    raise InvalidInput(
        f"the edge holds a Snapshot of {program.id!r} that none of its Roots vouches for: "
        "a later Root is missing, or the cache is another stack's"
    )


def _suspend(program: Program, seen: Mapping[str, int]) -> Iterator[str]:
    """Give each supplier a file that nobody has signed, above any that a vehicle has seen.

    Its own keys are not here. A Snapshot that listed its old file, or left it out, would be a
    rollback, and would stop the vehicle's other updates too.
    """
    series = MetadataSeries(program, Repository.IMAGE)
    for name in sorted({*series.delegated_roles(), *map(check_role_name, seen)}):
        current = series.find(name)
        known = current.version if current else 0
        version = max(program.row.version_floor, known + 1, seen.get(name, 0) + 1)
        if version <= MAX_COUNTER:  # a supplier chooses its own numbers
            series.add(name, version, placeholder(version, program.now), program.now)
        yield name


def _pause_campaigns(program: Program) -> list[str]:
    """One may have been halted since the backup, for a bad build."""
    running = update(CampaignRow).filter_by(program=program.id, state=CampaignState.RUNNING)
    paused = running.values(state=CampaignState.PAUSED, reason="restored from a backup")
    names = sorted(program.session.scalars(paused.returning(CampaignRow.id)))
    for name in names:
        program.audit("campaign-paused", name, "restored from a backup")
    return names


def _void_tokens(program: Program) -> list[str]:
    """One that was unused may have been used since, and must not admit other keys."""
    keyless = exists().where(
        EcuRow.program == program.id, EcuRow.vehicle == VehicleRow.id, EcuRow.fingerprint.is_(None)
    )
    unused = update(VehicleRow).filter_by(program=program.id)
    unused = unused.where(
        VehicleRow.token_hash.is_not(None), VehicleRow.readmitted.is_not(None) | keyless
    )
    voided = unused.values(token_hash=None, readmitted=None).returning(VehicleRow.id)
    return sorted(program.session.scalars(voided))
