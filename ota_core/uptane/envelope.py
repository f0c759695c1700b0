"""The wrapper that all signed JSON shares: `{"signed": ..., "signatures": [...]}`."""

import functools
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from pydantic import ValidationError
from securesystemslib.exceptions import FormatError
from securesystemslib.formats import encode_canonical

from ota_core.config.fields import first_problem
from ota_core.crypto.algorithms import Algorithm, Family
from ota_core.errors import Rejected, RejectionCode
from ota_core.keys.pairs import PrivateKey, PublicKey
from ota_core.keys.quorum import Quorum, SignatureCheck, require_quorums

Json = dict[str, Any]
Signers = Mapping[str, PrivateKey]
"""Private keys, each under the key id that its signatures carry."""


@dataclass(frozen=True)
class Authority:
    """Who may sign for a role: the quorums to meet, and the id that each key goes by."""

    quorums: Sequence[Quorum]
    keys: Mapping[str, PublicKey]


@dataclass(frozen=True)
class Envelope:
    signed: Json
    payload: bytes
    signatures: Mapping[str, bytes]

    @classmethod
    def parse(cls, data: bytes) -> Self:
        with parsing():
            outer = json.loads(data.decode(), object_pairs_hook=_without_duplicates)
            if not isinstance(outer["signed"], dict):
                raise TypeError("'signed' is not an object")
            entries = [(item["keyid"], _signature(item["sig"])) for item in outer["signatures"]]
            return cls(outer["signed"], canonical(outer["signed"]), _without_duplicates(entries))

    def verify(self, authority: Authority) -> None:
        offered: dict[PublicKey, SignatureCheck] = {}
        for key_id, key in authority.keys.items():
            if signature := self.signatures.get(key_id):
                message = _message(key.algorithm, self.payload)
                offered[key] = functools.partial(key.verifier().verify, message, signature)
        require_quorums(authority.quorums, offered)


EnvelopeCheck = Callable[[Envelope, Authority], None]


def seal(signed: Json, signers: Signers, *, describe: bool = False) -> bytes:
    """Sign and serialise. `describe` adds the method and hash that 5.4.2.1 asks of reports."""
    payload = canonical(signed)
    signatures = []
    for key_id, key in signers.items():
        entry: Json = {"keyid": key_id, "sig": key.sign(_message(key.algorithm, payload)).hex()}
        if describe:
            entry["method"] = key.algorithm.tuf_scheme
            entry["hashes"] = {"sha256": hashlib.sha256(payload).hexdigest()}
        signatures.append(entry)
    outer = {"signatures": signatures, "signed": signed}
    return json.dumps(outer, separators=(",", ":"), sort_keys=True).encode()


def canonical(signed: Json) -> bytes:
    """Canonical JSON differs from sorted JSON only in its escapes, and in having no floats."""
    text = _SORTED.encode(signed)
    if "\\" in text:
        return str(encode_canonical(signed)).encode()
    _WITHOUT_FLOATS.decode(text)
    return text.encode()


def _refuse_float(text: str) -> NoReturn:
    raise FormatError(f"{text} is not a whole number, so it cannot be signed")


_SORTED = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True)
_WITHOUT_FLOATS = json.JSONDecoder(parse_float=_refuse_float, parse_constant=_refuse_float)


@contextmanager
def parsing() -> Iterator[None]:
    """Turn whatever a parser raises on hostile input into one rejection."""
    try:
        yield
    except ValidationError as error:
        raise Rejected(RejectionCode.MALFORMED, first_problem(error)) from error
    except KeyError as error:
        raise Rejected(RejectionCode.MALFORMED, f"the field {error} is missing") from error
    except (ValueError, TypeError, AttributeError, RecursionError, FormatError) as error:
        raise Rejected(RejectionCode.MALFORMED, f"cannot be read: {error!s:.120}") from error


def _message(algorithm: Algorithm, payload: bytes) -> bytes:
    if algorithm.family is Family.PQ:
        return b"tuf\x01" + hashlib.sha512(payload).digest()  # TAP 21, version 1
    return payload


def _signature(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        return b""  # counts for nothing, and takes nothing from the valid ones beside it


def _without_duplicates(pairs: Sequence[tuple[str, Any]]) -> Json:
    # Two readers must never see different values under one signature.
    unique = dict(pairs)
    if len(unique) != len(pairs):
        raise ValueError("a name appears twice")
    return unique
