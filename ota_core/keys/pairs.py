"""Public keys, and the private keys that OpenSSL can hold: all that a vehicle needs."""

import functools
import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Self

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from ota_core.crypto import Verifier, openssl, prepare
from ota_core.crypto.algorithms import Algorithm
from ota_core.errors import InvalidInput, Rejected
from ota_core.keys import pem


@dataclass(frozen=True)
class PublicKey:
    """Equal keys compare equal, however they were written down."""

    algorithm: Algorithm
    raw: bytes = field(repr=False)

    @classmethod
    def from_pem(cls, text: str) -> Self:
        if "PRIVATE KEY-----" in text:
            raise InvalidInput("this is a private key; give the public one (.pub)")
        key = cls(*(pem.unarmour("PUBLIC", text) or _read_openssl_public(text)))
        try:
            key.verifier()
        except Rejected as rejection:
            raise InvalidInput(rejection.detail) from None
        return key

    def to_pem(self) -> str:
        if self.algorithm.kind not in openssl.KINDS:
            return pem.armour("PUBLIC", self.algorithm, self.raw)
        key = openssl.decode(self.algorithm, self.raw)
        form = serialization.PublicFormat.SubjectPublicKeyInfo
        return key.public_bytes(serialization.Encoding.PEM, form).decode()

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.raw).hexdigest()[:16]

    def verifier(self) -> Verifier:
        return _prepared(self)


def _read_openssl_public(text: str) -> tuple[Algorithm, bytes]:
    try:
        key = serialization.load_pem_public_key(text.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise InvalidInput("not a public key in PEM form") from None
    try:
        return openssl.encode(key)
    except ValueError as error:
        raise InvalidInput(str(error)) from None


@functools.lru_cache(maxsize=128)
def _prepared(key: PublicKey) -> Verifier:
    # Most of an ML-DSA verification depends on the key alone, and trusted keys rarely change.
    return prepare(key.algorithm, key.raw)


class PrivateKey(ABC):
    public: PublicKey

    @property
    def algorithm(self) -> Algorithm:
        return self.public.algorithm

    @abstractmethod
    def sign(self, message: bytes, *, hash_name: str | None = None) -> bytes:
        """`hash_name` replaces the hash of RSA or ECDSA; others have no choice."""

    @abstractmethod
    def to_pem(self) -> str: ...


class OpenSslKey(PrivateKey):
    """An RSA, ECDSA, Ed25519 or ML-DSA key."""

    def __init__(self, key: openssl.Private) -> None:
        self._key = key
        self.public = PublicKey(*openssl.encode(key.public_key()))

    @classmethod
    def generate(cls, algorithm: Algorithm) -> Self:
        return cls(openssl.generate(algorithm))

    @classmethod
    def from_pem(cls, text: str) -> Self:
        if "PUBLIC KEY-----" in text and "PRIVATE KEY-----" not in text:
            raise InvalidInput("this is a public key; give the private one (.key)")
        try:
            # OpenSSL's check tests both primes again: many seconds at the larger sizes.
            key = serialization.load_pem_private_key(
                text.encode(), password=None, unsafe_skip_rsa_key_validation=True
            )
        except TypeError:
            raise InvalidInput("keys under a passphrase are not supported") from None
        except (ValueError, UnsupportedAlgorithm):
            raise InvalidInput("not a private key in PEM form") from None
        return cls.checked(key)

    @classmethod
    def checked(cls, key: object) -> Self:
        """From whatever `cryptography` has loaded without its own slow check of RSA."""
        if not isinstance(key, openssl.Private):
            raise InvalidInput(f"keys of type {type(key).__name__} are not supported")
        if isinstance(key, rsa.RSAPrivateKey):
            numbers = key.private_numbers()
            if numbers.p * numbers.q != numbers.public_numbers.n:
                raise InvalidInput("the RSA key is damaged")
        try:
            return cls(key)
        except ValueError as error:
            raise InvalidInput(str(error)) from None

    def sign(self, message: bytes, *, hash_name: str | None = None) -> bytes:
        function = openssl.HASHES[hash_name or self.algorithm.matching_hash]
        if isinstance(self._key, rsa.RSAPrivateKey):
            pss = padding.PSS(padding.MGF1(function), padding.PSS.DIGEST_LENGTH)
            return self._key.sign(message, pss, function)
        if isinstance(self._key, ec.EllipticCurvePrivateKey):
            return self._key.sign(message, ec.ECDSA(function))
        return self._key.sign(message)

    def to_pem(self) -> str:
        return self._key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        ).decode()
