"""Our verifiers against liboqs and OpenSSL, on 64-byte messages.

Each is called through its thinnest binding, so none pays for a wrapper that another is spared.
"""

import ctypes
import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

from ota_core import _native
from ota_core.crypto import liboqs, verifier
from ota_core.crypto.ml_dsa import MlDsa
from ota_core.errors import Rejected, RejectionCode
from ota_core.keys.pairs import ExportableKey, PrivateKey, PublicKey
from pqota.bench import cases
from pqota.bench.cases import Section
from pqota.bench.measure.samples import Samples, shuffled

# Enough different inputs that a branch predictor cannot learn them.
_KEYS, _MESSAGES = 4, 64


class Signed(NamedTuple):
    message: bytes
    signature: bytes
    # For liboqs: ctypes would convert them in the timed loop.
    message_length: ctypes.c_size_t
    signature_length: ctypes.c_size_t


Verify = Callable[[Signed], None]
"""Returns if the signature is valid; otherwise raises."""


def prepare(samples: Samples) -> Callable[[int], None]:
    fields = {
        algorithm: [_field(ExportableKey.generate(algorithm)) for _ in range(_KEYS)]
        for algorithm in cases.PEERS
    }

    def repeat(index: int) -> None:
        for algorithm in shuffled(cases.PEERS):
            calls, inputs = fields[algorithm][index % _KEYS]
            named = {(Section.PEERS, algorithm.name, name, "time"): calls[name] for name in calls}
            samples.race(named, inputs)

    return repeat


def _field(key: PrivateKey) -> tuple[dict[str, Verify], list[Signed]]:
    inputs = [signed(key, hashlib.sha512(bytes([i])).digest()) for i in range(_MESSAGES)]
    calls = entrants(key.public)
    for call in calls.values():
        call(inputs[0])
    return calls, inputs


def signed(key: PrivateKey, message: bytes) -> Signed:
    signature = key.sign(message)
    return Signed(message, signature, *map(ctypes.c_size_t, (len(message), len(signature))))


def entrants(key: PublicKey) -> dict[str, Verify]:
    name, raw = key.algorithm.name, key.raw
    compact = verifier(name, raw, provider="compact")

    def cold(item: Signed) -> None:
        stream = _native.PublicKey(name, raw).begin(item.signature)
        stream.update(item.message)
        stream.finish()

    calls: dict[str, Verify] = {
        "prepared": _prepared(_native.PublicKey(name, raw)),
        "cold": cold,
        "portable": _prepared(_native.PublicKey(name, raw, backend="portable")),
        "compact": lambda item: compact.verify(item.message, item.signature),
        "liboqs": _liboqs(key),
    }
    if isinstance(key.algorithm, MlDsa):
        verify = key.algorithm.decode(raw).verify
        calls["openssl"] = lambda item: verify(item.signature, item.message)
    return calls


def _prepared(key: _native.PublicKey) -> Verify:
    def call(item: Signed) -> None:
        stream = key.begin(item.signature)
        stream.update(item.message)
        stream.finish()

    return call


def _liboqs(key: PublicKey) -> Verify:
    """The scheme's own C function. liboqs-python would copy every buffer first."""
    symbol = key.algorithm.name.replace("dilithium", "dilithium-").replace("-", "_")
    verify: Any = liboqs.load().native()[f"OQS_SIG_{symbol}_verify"]
    raw = key.raw

    def call(item: Signed) -> None:
        if verify(item.message, item.message_length, item.signature, item.signature_length, raw):
            raise Rejected(RejectionCode.BAD_SIGNATURE, f"not a valid {key.algorithm} signature")

    return call
