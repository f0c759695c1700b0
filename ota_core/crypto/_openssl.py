"""Verification by OpenSSL."""

import hashlib
from typing import cast

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed

from ota_core.crypto import openssl
from ota_core.crypto._base import (
    BufferedVerification,
    Verification,
    Verifier,
    bad_key,
    bad_signature,
)
from ota_core.crypto.algorithms import Algorithm, Kind

_HashingKey = rsa.RSAPublicKey | ec.EllipticCurvePublicKey


def _decode(algorithm: Algorithm, raw: bytes) -> openssl.Public:
    try:
        return openssl.decode(algorithm, raw)
    except ValueError:
        raise bad_key(algorithm) from None


class OneShotVerifier(Verifier):
    """Ed25519 and ML-DSA, which OpenSSL checks against a whole message."""

    def __init__(self, algorithm: Algorithm, raw: bytes) -> None:
        super().__init__(algorithm)
        self._key = cast(ed25519.Ed25519PublicKey | openssl.MlDsaPublic, _decode(algorithm, raw))

    def begin(self, signature: bytes, *, hash_name: str | None = None) -> Verification:
        def check(message: bytes) -> None:
            try:
                self._key.verify(signature, message)
            except InvalidSignature:
                raise bad_signature(self._algorithm) from None

        return BufferedVerification(check)


class _HashingVerification:
    def __init__(
        self, algorithm: Algorithm, key: _HashingKey, signature: bytes, hash_name: str
    ) -> None:
        self._algorithm = algorithm
        self._key = key
        self._signature = signature
        self._hash = hashlib.new(hash_name)

    def update(self, data: bytes, /) -> None:
        self._hash.update(data)

    def finish(self) -> None:
        function = openssl.HASHES[self._hash.name]
        digest = self._hash.digest()
        try:
            if isinstance(self._key, rsa.RSAPublicKey):
                # Any salt length, as other TUF clients accept.
                pss = padding.PSS(padding.MGF1(function), padding.PSS.AUTO)
                scheme = padding.PKCS1v15() if "pkcs1v15" in self._algorithm.tuf_scheme else pss
                self._key.verify(self._signature, digest, scheme, Prehashed(function))
            else:
                self._key.verify(self._signature, digest, ec.ECDSA(Prehashed(function)))
        except InvalidSignature:
            raise bad_signature(self._algorithm) from None


class _HashingVerifier(Verifier):
    """RSA-PSS and ECDSA, which sign a hash and so can stream."""

    def __init__(self, algorithm: Algorithm, raw: bytes) -> None:
        super().__init__(algorithm)
        self._key = cast(_HashingKey, _decode(algorithm, raw))

    def begin(self, signature: bytes, *, hash_name: str | None = None) -> Verification:
        hash_name = hash_name or self._algorithm.matching_hash
        return _HashingVerification(self._algorithm, self._key, signature, hash_name)


def classical_verifier(algorithm: Algorithm, raw: bytes) -> Verifier:
    if algorithm.kind is Kind.ED25519:
        return OneShotVerifier(algorithm, raw)
    return _HashingVerifier(algorithm, raw)
