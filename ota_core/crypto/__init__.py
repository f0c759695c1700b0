"""Signature verification behind one interface.

key = verifier("ml-dsa-65", raw_public_key)
key.verify(message, signature)  # returns None, or raises ota_core.Rejected
"""

import importlib

from ota_core.crypto._base import Verification, Verifier
from ota_core.crypto._openssl import classical_verifier
from ota_core.crypto.algorithms import Algorithm, Family, algorithm_named
from ota_core.errors import InvalidInput, suggest

__all__ = ["Verification", "Verifier", "verifier"]

# Loaded by name, so that a vehicle needs only the provider that it asks for.
_PQ_PROVIDERS = {
    "native": "ota_core.crypto._native_provider",
    "compact": "ota_core.crypto._compact_provider",
    "reference": "ota_core.crypto._reference_provider",
}


def verifier(algorithm: str, raw_public_key: bytes, provider: str = "native") -> Verifier:
    """Prepare a public key for verifying.

    `provider` picks the post-quantum code: `native` is our fast C library, `compact` our small
    and fault-hardened one, and `reference` is OpenSSL for ML-DSA and liboqs otherwise. Classical
    algorithms always use OpenSSL.

    A raw key is the scheme's own encoding: a SEC 1 point for ECDSA, PKCS #1 DER for RSA.
    One that does not decode is `Rejected` as `malformed`.
    """
    return prepare(algorithm_named(algorithm), bytes(raw_public_key), provider)


def prepare(chosen: Algorithm, raw: bytes, provider: str = "native") -> Verifier:
    """Private. It also takes the RSA variants that other TUF repositories use."""
    if provider not in _PQ_PROVIDERS:
        raise InvalidInput(f"unknown provider {provider!r}; {suggest(provider, _PQ_PROVIDERS)}")
    if chosen.family is Family.CLASSICAL:
        return classical_verifier(chosen, raw)
    module = importlib.import_module(_PQ_PROVIDERS[provider])
    prepared: Verifier = module.prepare(chosen, raw)
    return prepared
