"""Key establishment: NewHope, ML-KEM, X25519 and P-256, each as a KEM with bytes on the wire."""

import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cryptography.hazmat.primitives.asymmetric import ec, mlkem, x25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pqota.bench import _newhope, cases
from pqota.bench.cases import Section
from pqota.bench.measure.samples import Samples, shuffled

_BATCH = 16
_HELD_KEYS = 256


@dataclass(frozen=True)
class TimedKem:
    keypair: Callable[[], tuple[bytes, Any]]  # the public key, and the private one
    encapsulate: Callable[[bytes], tuple[bytes, bytes]]  # the reply, and the shared secret
    decapsulate: Callable[[Any, bytes], bytes]


def _newhope_kem(variant: str) -> TimedKem:
    return TimedKem(
        lambda: _newhope.keypair(variant, os.urandom(64)),
        lambda public: _newhope.encapsulate(variant, public, os.urandom(32)),
        lambda private, reply: _newhope.decapsulate(variant, private, reply),
    )


def _ml_kem(
    private_type: type[mlkem.MLKEM768PrivateKey | mlkem.MLKEM1024PrivateKey],
    public_type: type[mlkem.MLKEM768PublicKey | mlkem.MLKEM1024PublicKey],
) -> TimedKem:
    def keypair() -> tuple[bytes, Any]:
        private = private_type.generate()
        return private.public_key().public_bytes_raw(), private

    def encapsulate(public: bytes) -> tuple[bytes, bytes]:
        shared, reply = public_type.from_public_bytes(public).encapsulate()
        return reply, shared

    return TimedKem(keypair, encapsulate, lambda private, reply: private.decapsulate(reply))


def _diffie_hellman(
    keypair: Callable[[], tuple[bytes, Any]], agree: Callable[[Any, bytes], bytes]
) -> TimedKem:
    def encapsulate(public: bytes) -> tuple[bytes, bytes]:
        reply, private = keypair()
        return reply, agree(private, public)

    return TimedKem(keypair, encapsulate, agree)


def _x25519_keypair() -> tuple[bytes, Any]:
    private = x25519.X25519PrivateKey.generate()
    return private.public_key().public_bytes_raw(), private


def _p256_keypair() -> tuple[bytes, Any]:
    private = ec.generate_private_key(ec.SECP256R1())
    return private.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint), private


KEMS = {
    **{variant: _newhope_kem(variant) for variant in cases.NEWHOPE},
    "ml-kem-768": _ml_kem(mlkem.MLKEM768PrivateKey, mlkem.MLKEM768PublicKey),
    "ml-kem-1024": _ml_kem(mlkem.MLKEM1024PrivateKey, mlkem.MLKEM1024PublicKey),
    "x25519": _diffie_hellman(
        _x25519_keypair,
        lambda private, peer: private.exchange(x25519.X25519PublicKey.from_public_bytes(peer)),
    ),
    "p-256": _diffie_hellman(
        _p256_keypair,
        lambda private, peer: private.exchange(
            ec.ECDH(), ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), peer)
        ),
    ),
}


def prepare(samples: Samples) -> Callable[[int], None]:
    for name, kem in KEMS.items():
        for quantity, size in _sizes(kem).items():
            samples.add_size((Section.EXCHANGE, name, "kem", quantity), size)

    def repeat(_index: int) -> None:
        for name, kem in shuffled(KEMS.items()):
            time_exchanges(samples, name, kem)

    return repeat


def time_exchanges(samples: Samples, name: str, kem: TimedKem) -> None:
    start = samples.now()
    pairs = [kem.keypair() for _ in range(_BATCH)]
    generated = samples.now()
    sent = [kem.encapsulate(public) for public, _ in pairs]
    encapsulated = samples.now()
    received = [kem.decapsulate(pair[1], reply[0]) for pair, reply in zip(pairs, sent, strict=True)]
    end = samples.now()
    if received != [shared for _, shared in sent]:
        raise RuntimeError(f"the two sides of {name} disagree")
    spent = (generated - start, encapsulated - generated, end - encapsulated, end - start)
    for step, nanoseconds in zip((*cases.STEPS, "total"), spent, strict=True):
        samples.add_time((Section.EXCHANGE, name, "kem", step), nanoseconds / _BATCH)


def _sizes(kem: TimedKem) -> dict[str, float]:
    public, private = kem.keypair()
    reply, _ = kem.encapsulate(public)
    steps = (kem.keypair, lambda: kem.encapsulate(public), lambda: kem.decapsulate(private, reply))
    deepest = max(map(_stack_used, steps)) - _stack_used(lambda: None)
    sizes: dict[str, float] = {"public-key": len(public), "reply": len(reply), "stack": deepest}
    if held := _heap_per_private_key(kem):
        sizes["private-key"] = held
    return sizes


def _stack_used(step: Callable[[], object]) -> int:
    # A first call also binds symbols, and any call may be interrupted by a signal.
    return min(_newhope.stack_used(step) for _ in range(3))


class _HeapState(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = (
        ("before", ctypes.c_size_t * 7),
        ("in_use", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


def _heap_per_private_key(kem: TimedKem) -> int | None:
    """None where the C library does not say, as only glibc does."""
    heap_state = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if heap_state is None:
        return None
    heap_state.restype = _HeapState
    before: int = heap_state().in_use
    held = [kem.keypair()[1] for _ in range(_HELD_KEYS)]
    after: int = heap_state().in_use
    return round((after - before) / len(held)) if after > before else None
