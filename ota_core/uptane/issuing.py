"""Writing and signing TUF metadata."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from tuf.api import metadata as tuf
from tuf.api.metadata import MetaFile, Root, Snapshot, Targets, Timestamp

from ota_core.keys.pairs import PublicKey
from ota_core.uptane.delegations import Delegation, to_tuf
from ota_core.uptane.envelope import Json, Signers, seal
from ota_core.uptane.identity import IdentityPolicy, KnownKeys
from ota_core.uptane.layout import EXTENSION, Role
from ota_core.uptane.targets import Target
from ota_core.uptane.tuf_keys import ListedKey, key_id, role_of

LIFETIMES = {
    Role.ROOT: timedelta(days=730),
    Role.TARGETS: timedelta(days=180),
    Role.SNAPSHOT: timedelta(days=30),
    Role.TIMESTAMP: timedelta(days=3),
}


def is_due(role: Role, expires: datetime, now: datetime) -> bool:
    """Renew at half-life, so that a vehicle never meets a document on its last day."""
    return expires - now <= LIFETIMES[role] / 2


def issue_root(
    version: int,
    now: datetime,
    keys: Mapping[Role, Sequence[PublicKey]],
    signers: Signers,
    epoch: int = 0,
    identity: IdentityPolicy | None = None,
    root_threshold: int = 1,
) -> bytes:
    roles = {
        role.value: role_of(role_keys, root_threshold if role is Role.ROOT else 1)
        for role, role_keys in keys.items()
    }
    standard = {name: roles.pop(name) for name in tuf.TOP_LEVEL_ROLE_NAMES}
    extension: Json = {"roles": {name: role.to_dict() for name, role in roles.items()}}
    if epoch:
        extension["epoch"] = epoch
    if identity:
        extension["identity"] = identity.model_dump()
    root = Root(
        version,
        expires=now + LIFETIMES[Role.ROOT],
        keys={key_id(key): ListedKey.of(key) for listed in keys.values() for key in listed},
        roles=standard,
        unrecognized_fields={EXTENSION: extension},
    )
    return seal(root.to_dict(), signers)


def issue_targets(
    version: int,
    now: datetime,
    listed: Iterable[Target],
    signers: Signers,
    vehicle: str | None,
    delegations: Sequence[Delegation] = (),
    identities: Mapping[str, KnownKeys] | None = None,
) -> bytes:
    extension = _addressed_to(vehicle)
    if identities:
        extension[EXTENSION]["identities"] = {
            ecu: keys.model_dump() for ecu, keys in identities.items()
        }
    targets = Targets(
        version,
        expires=now + LIFETIMES[Role.TARGETS],
        targets={target.image.name: target.to_tuf() for target in listed},
        delegations=to_tuf(delegations),
        unrecognized_fields=extension,
    )
    return seal(targets.to_dict(), signers)


def issue_snapshot(
    version: int,
    now: datetime,
    targets: MetaFile,
    signers: Signers,
    vehicle: str | None,
    delegated: Mapping[str, MetaFile] | None = None,
) -> bytes:
    snapshot = Snapshot(
        version,
        expires=now + LIFETIMES[Role.SNAPSHOT],
        meta={
            f"{role}.json": listed
            for role, listed in {Role.TARGETS: targets, **(delegated or {})}.items()
        },
        unrecognized_fields=_addressed_to(vehicle),
    )
    return seal(snapshot.to_dict(), signers)


def issue_timestamp(
    version: int, now: datetime, snapshot: MetaFile, signers: Signers, vehicle: str | None
) -> bytes:
    timestamp = Timestamp(
        version,
        expires=now + LIFETIMES[Role.TIMESTAMP],
        snapshot_meta=snapshot,
        unrecognized_fields=_addressed_to(vehicle),
    )
    return seal(timestamp.to_dict(), signers)


def pin(version: int, data: bytes) -> MetaFile:
    """How Snapshot lists Targets, and Timestamp lists Snapshot: by version, length and hash."""
    return MetaFile.from_data(version, data, ["sha256"])


def _addressed_to(vehicle: str | None) -> Json:
    return {} if vehicle is None else {EXTENSION: {"vehicle": vehicle}}
