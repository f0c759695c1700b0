"""Reading TUF metadata into python-tuf's models. Nothing here makes a document trusted."""

import functools
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from securesystemslib.signer import Key
from tuf.api import metadata as tuf
from tuf.api.metadata import MetaFile, Root, Snapshot, Targets, Timestamp

from ota_core.config.fields import MAX_COUNTER
from ota_core.crypto.algorithms import Algorithm, Family
from ota_core.errors import Rejected, RejectionCode
from ota_core.keys.quorum import Quorum
from ota_core.uptane.envelope import Authority, Envelope, parsing
from ota_core.uptane.layout import EXTENSION, Role
from ota_core.uptane.tuf_keys import ListedKey, family_of, read_key

Signed = TypeVar("Signed", Root, Timestamp, Snapshot, Targets)

SIZE_CAPS = {
    Role.ROOT: 1024 * 1024,
    Role.TARGETS: 5 * 1024 * 1024,
    Role.SNAPSHOT: 2 * 1024 * 1024,
    # python-tuf's 16 KiB would refuse two ML-DSA-87 signatures, 9,254 hex digits each.
    Role.TIMESTAMP: 128 * 1024,
    Role.TIME: 128 * 1024,
}
# What is shared is kept before its signatures are checked, and a parsed value takes ~100 bytes.
_MAX_SHARED_BYTES = 64 * 1024
_MAX_SHARED_VALUES = 1024


@dataclass(frozen=True)
class Document(Generic[Signed]):
    signed: Signed
    envelope: Envelope
    data: bytes

    @property
    def version(self) -> int:
        return self.signed.version


class Parser(Protocol):
    def __call__(self, kind: type[Signed], data: bytes, /) -> Document[Signed]: ...


def parse(kind: type[Signed], data: bytes) -> Document[Signed]:
    envelope = Envelope.parse(data)
    with parsing():
        fields = json.loads(data)["signed"]  # a copy, since python-tuf consumes what it is given
        # Left to python-tuf, one key of an unknown type would fail the whole document.
        holder = fields if kind is Root else fields.get("delegations") or {"keys": {}}
        entries, holder["keys"] = holder["keys"], {}
        keys: dict[str, Key] = {
            name: ListedKey.from_dict(name, key) for name, key in entries.items()
        }
        signed = kind.from_dict(fields)
        if isinstance(signed, Root):
            signed.keys = keys
        elif isinstance(signed, Targets) and signed.delegations:
            signed.delegations.keys = keys
        _require_counts(signed.version)
        for listed in _listed_files(signed):
            _require_counts(listed.version, listed.length or 0)
        if isinstance(signed, Targets):
            _require_counts(*(entry.length for entry in signed.targets.values()))
    return Document(signed, envelope, data)


def parse_shared(kind: type[Signed], data: bytes) -> Document[Signed]:
    """`parse` for a caller that changes nothing: the same small files come up again and again.

    Only the reading is shared. No verdict on a signature is ever remembered.
    """
    shared = _parsed_if_small(kind, data) if len(data) <= _MAX_SHARED_BYTES else None
    return shared or parse(kind, data)


@functools.lru_cache(maxsize=32)
def _parsed_if_small(kind: type[Signed], data: bytes) -> Document[Any] | None:
    values = sum(map(data.count, b",[{"))
    return parse(kind, data) if values <= _MAX_SHARED_VALUES else None


def listed_targets(snapshot: Snapshot, role: str = Role.TARGETS) -> MetaFile:
    if listed := snapshot.meta.get(f"{role}.json"):
        return listed
    raise Rejected(RejectionCode.METADATA_MISMATCH, "Snapshot does not list it")


def epoch_of(root: Root) -> int:
    """Raised in the Image Root, it resets each ECU's release floor."""
    with parsing():
        epoch: int = root.unrecognized_fields.get(EXTENSION, {}).get("epoch", 0)
        _require_counts(epoch)
    return epoch


def role_entry(root: Root, role: Role) -> tuf.Role:
    """TUF allows only its own four roles under `roles`; ours are listed in the extension."""
    with parsing():
        if role in root.roles:
            return root.roles[role]
        return tuf.Role.from_dict(dict(root.unrecognized_fields[EXTENSION]["roles"][role]))


def authority(root: Root, role: Role, algorithms: Collection[Algorithm]) -> Authority:
    return role_authority(role_entry(root, role), root.keys, algorithms)


def role_authority(
    role: tuf.Role, key_entries: Mapping[str, Key], algorithms: Collection[Algorithm]
) -> Authority:
    """What a role asks for, as seen by an ECU that can verify `algorithms`.

    The ECU enforces each family that it has an algorithm for, and skips the others.
    """
    enforced = {algorithm.family for algorithm in algorithms}
    with parsing():
        _require_counts(role.threshold)
        if EXTENSION not in role.unrecognized_fields:
            return _plain_authority(role, key_entries)
        stated = role.unrecognized_fields[EXTENSION]["thresholds"]
        thresholds = {Family(family): count for family, count in stated.items()}
        _require_counts(*thresholds.values())
        if 0 in thresholds.values() or sum(thresholds.values()) != role.threshold:
            raise ValueError("a role's thresholds do not add up")
        listed = [key_entries[name] for name in role.keyids]
        listed = [item for item in listed if family_of(item) in enforced & thresholds.keys()]

    keys = {}
    for item in listed:
        key = read_key(item)
        if key is None or key.algorithm not in algorithms:
            detail = f"it is signed with {item.scheme!r:.60}, which this ECU cannot verify"
            raise Rejected(RejectionCode.UNSUPPORTED_ALGORITHM, detail)
        keys[item.keyid] = key
    quorums = [
        Quorum(family, frozenset(k for k in keys.values() if k.algorithm.family is family), count)
        for family, count in thresholds.items()
        if family in enforced
    ]
    return Authority(quorums, keys)


def _plain_authority(role: tuf.Role, key_entries: Mapping[str, Key]) -> Authority:
    """TUF's own rule: one threshold, to which a key that cannot be read adds nothing."""
    present = (name for name in role.keyids if name in key_entries)
    keys = {name: key for name in present if (key := read_key(key_entries[name]))}
    return Authority([Quorum(None, frozenset(keys.values()), role.threshold)], keys)


def _listed_files(signed: tuf.Signed) -> list[MetaFile]:
    if isinstance(signed, Timestamp):
        return [signed.snapshot_meta]
    return list(signed.meta.values()) if isinstance(signed, Snapshot) else []


def _require_counts(*values: object) -> None:
    # python-tuf would take `true` for a version.
    if not all(type(value) is int and 0 <= value <= MAX_COUNTER for value in values):
        raise ValueError("a version, length or threshold is out of range")
