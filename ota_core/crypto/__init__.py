"""Signature verification behind one interface.

key = verifier("ml-dsa-65", raw_public_key)
key.verify(message, signature)  # returns None, or raises ota_core.Rejected
"""

from cryptography.exceptions import UnsupportedAlgorithm

from ota_core.crypto.algorithms import algorithm_named
from ota_core.crypto.scheme import Algorithm, Verification, Verifier
from ota_core.errors import InvalidInput, Rejected, RejectionCode, suggest

__all__ = ["Verification", "Verifier", "verifier"]

_PROVIDERS = ("native", "compact", "reference")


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
    if provider not in _PROVIDERS:
        raise InvalidInput(f"unknown provider {provider!r}; {suggest(provider, _PROVIDERS)}")
    try:
        return chosen.verifier(raw, provider)
    except (ValueError, UnsupportedAlgorithm):
        raise Rejected(RejectionCode.MALFORMED, f"not a valid {chosen} public key") from None
