"""Public keys as TUF metadata lists them."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, Self

from cryptography.exceptions import UnsupportedAlgorithm
from securesystemslib.signer import Key, Signature
from tuf.api import metadata as tuf

from ota_core.crypto.algorithms import ALGORITHMS, Family
from ota_core.crypto.rsa import Rsa, read_any_rsa
from ota_core.errors import Rejected
from ota_core.keys.pairs import PrivateKey, PublicKey
from ota_core.keys.quorum import all_of
from ota_core.uptane.envelope import Authority, Signers, canonical
from ota_core.uptane.layout import EXTENSION


class ListedKey(Key):
    """A key entry of any type: one that an ECU cannot read must not spoil the whole Root."""

    @classmethod
    def of(cls, key: PublicKey) -> Self:
        # The family lets an ECU that does not know the algorithm tell whether it may skip it.
        family = {EXTENSION: {"family": key.algorithm.family.value}}
        return cls.from_dict(key_id(key), _identifying_fields(key) | family)

    @classmethod
    def from_dict(cls, keyid: str, key_dict: dict[str, Any]) -> Self:
        rest = dict(key_dict)
        return cls(keyid, rest.pop("keytype"), rest.pop("scheme"), rest.pop("keyval"), rest)

    def to_dict(self) -> dict[str, Any]:
        known = {"keytype": self.keytype, "scheme": self.scheme, "keyval": self.keyval}
        return known | self.unrecognized_fields

    def verify_signature(self, signature: Signature, data: bytes) -> None:
        raise TypeError("python-tuf's own counting ignores families; use Envelope.verify")


def read_key(entry: Key) -> PublicKey | None:
    """Decode an entry, or return None if it is of no algorithm that we know."""
    value = entry.keyval.get("public")
    return _decode(entry.keytype, entry.scheme, value) if isinstance(value, str) else None


def family_of(entry: Key) -> Family:
    if key := read_key(entry):
        return key.algorithm.family
    return Family(entry.unrecognized_fields[EXTENSION]["family"])


@functools.lru_cache(maxsize=512)
def key_id(key: PublicKey) -> str:
    """5.2.1: a hash that covers the key's value, algorithm and scheme."""
    return hashlib.sha256(canonical(_identifying_fields(key))).hexdigest()


def role_of(keys: Sequence[PublicKey], threshold: int = 1) -> tuf.Role:
    """A role that needs `threshold` signatures from each family that it has keys of."""
    thresholds = dict.fromkeys((key.algorithm.family.value for key in keys), threshold)
    extension = {EXTENSION: {"thresholds": thresholds}}
    return tuf.Role([key_id(key) for key in keys], sum(thresholds.values()), extension)


def signers(keys: Iterable[PrivateKey]) -> Signers:
    return {key_id(key.public): key for key in keys}


def sole_authority(keys: Iterable[PublicKey]) -> Authority:
    """An authority for which every one of `keys` must sign, such as an ECU's identity."""
    by_id = {key_id(key): key for key in keys}
    return Authority(all_of(by_id.values()), by_id)


def _identifying_fields(key: PublicKey) -> dict[str, Any]:
    value = key.raw.hex() if key.algorithm.is_hex_in_tuf else key.to_pem()
    return {
        "keytype": key.algorithm.tuf_keytype,
        "scheme": key.algorithm.tuf_scheme,
        "keyval": {"public": value},
    }


@functools.lru_cache(maxsize=512)
def _decode(keytype: str, scheme: str, value: str) -> PublicKey | None:
    try:
        if keytype == Rsa.tuf_keytype:  # other people's repositories use more sizes than ours
            found, raw = read_any_rsa(scheme, value)
            ours = (a for a in ALGORITHMS if (a.name, a.tuf_scheme) == (found.name, scheme))
            return PublicKey(next(ours, found), raw)
        algorithm = next(a for a in ALGORITHMS if a.is_listed_as(keytype, scheme))
        if algorithm.is_hex_in_tuf:
            key = PublicKey(algorithm, bytes.fromhex(value))
            key.verifier()
        else:
            key = PublicKey.from_pem(value)
    except (StopIteration, ValueError, Rejected, UnsupportedAlgorithm):
        return None
    return key if key.algorithm == algorithm else None
