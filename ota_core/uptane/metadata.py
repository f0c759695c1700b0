"""Reading TUF metadata into python-tuf's models. Nothing here makes a document trusted."""

import copy
from collections.abc import Collection
from dataclasses import dataclass
from typing import Generic, TypeVar

from tuf.api import metadata as tuf
from tuf.api.metadata import MetaFile, Root, Snapshot, Targets, Timestamp

from ota_core.algorithms import Algorithm, Family
from ota_core.errors import Rejected, RejectionCode
from ota_core.fields import MAX_COUNTER
from ota_core.quorum import Quorum
from ota_core.uptane.envelope import Authority, Envelope, parsing
from ota_core.uptane.layout import EXTENSION, Role
from ota_core.uptane.tuf_keys import ListedKey, family_of, read_key

Signed = TypeVar("Signed", Root, Timestamp, Snapshot, Targets)

SIZE_CAPS = {
    Role.ROOT: 1024 * 1024,
    Role.TARGETS: 4 * 1024 * 1024,
    Role.SNAPSHOT: 1024 * 1024,
    # python-tuf's 16 KiB would refuse two ML-DSA-87 signatures, 9,254 hex digits each.
    Role.TIMESTAMP: 128 * 1024,
    Role.TIME: 128 * 1024,
}


@dataclass(frozen=True)
class Document(Generic[Signed]):
    signed: Signed
    envelope: Envelope
    data: bytes

    @property
    def version(self) -> int:
        return self.signed.version


def parse(kind: type[Signed], data: bytes) -> Document[Signed]:
    envelope = Envelope.parse(data)
    with parsing():
        fields = copy.deepcopy(envelope.signed)  # python-tuf consumes what it is given
        # Left to python-tuf, one key of an unknown type would fail the whole document.
        keys = {}
        if kind is Root:
            keys, fields["keys"] = fields["keys"], {}
        signed = kind.from_dict(fields)
        if isinstance(signed, Root):
            signed.keys = {name: ListedKey.from_dict(name, entry) for name, entry in keys.items()}
        _require_counts(signed.version)
        for listed in _listed_files(signed):
            _require_counts(listed.version, listed.length or 0)
    return Document(signed, envelope, data)


def listed_targets(snapshot: Snapshot) -> MetaFile:
    with parsing():
        return snapshot.meta["targets.json"]


def role_entry(root: Root, role: Role) -> tuf.Role:
    """TUF allows only its own four roles under `roles`; ours are listed in the extension."""
    with parsing():
        if role in root.roles:
            return root.roles[role]
        return tuf.Role.from_dict(dict(root.unrecognized_fields[EXTENSION]["roles"][role]))


def authority(root: Root, role: Role, algorithms: Collection[Algorithm]) -> Authority:
    """What `root` asks of `role`, as seen by an ECU that can verify `algorithms`.

    The ECU enforces each family that it has an algorithm for, and skips the others.
    """
    enforced = {algorithm.family for algorithm in algorithms}
    entry = role_entry(root, role)
    with parsing():
        stated = entry.unrecognized_fields[EXTENSION]["thresholds"]
        thresholds = {Family(family): count for family, count in stated.items()}
        _require_counts(*thresholds.values())
        if 0 in thresholds.values() or sum(thresholds.values()) != entry.threshold:
            raise ValueError(f"the {role} role's thresholds do not add up")
        listed = [root.keys[name] for name in entry.keyids]
        listed = [item for item in listed if family_of(item) in enforced & thresholds.keys()]

    keys = {}
    for item in listed:
        key = read_key(item)
        if key is None or key.algorithm not in algorithms:
            detail = f"the {role} role uses {item.scheme!r:.60}, which this ECU cannot verify"
            raise Rejected(RejectionCode.UNSUPPORTED_ALGORITHM, detail)
        keys[item.keyid] = key
    quorums = [
        Quorum(family, frozenset(k for k in keys.values() if k.algorithm.family is family), count)
        for family, count in thresholds.items()
        if family in enforced
    ]
    return Authority(quorums, keys)


def _listed_files(signed: tuf.Signed) -> list[MetaFile]:
    if isinstance(signed, Timestamp):
        return [signed.snapshot_meta]
    return list(signed.meta.values()) if isinstance(signed, Snapshot) else []


def _require_counts(*values: object) -> None:
    # python-tuf would take `true` for a version.
    if not all(type(value) is int and 0 <= value <= MAX_COUNTER for value in values):
        raise ValueError("a version, length or threshold is out of range")
