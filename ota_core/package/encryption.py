"""Encrypted packages: one streaming AEAD for the package, and HPKE for its key, once per ECU."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Annotated, Any, Self

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric import mlkem, x25519
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ota_core.errors import Rejected, RejectionCode

CIPHER = "cobblestone-256"
Hex = Annotated[str, Field(pattern=r"^([0-9a-f]{2})+$", max_length=4096)]
X25519_BYTES = 32
_ML_KEM_SEED_BYTES = 64


class Kem(StrEnum):
    """Weakest first."""

    X25519 = "x25519"
    ML_KEM_768 = "ml-kem-768"
    HYBRID = "ml-kem-768+x25519"
    ML_KEM_1024 = "ml-kem-1024"

    @property
    def resists_quantum_attacker(self) -> bool:
        return self is not Kem.X25519

    @property
    def has_x25519(self) -> bool:
        """If so, that is the last 32 bytes of a public key and of a secret."""
        return self in (Kem.X25519, Kem.HYBRID)


_SUITES = {
    Kem.X25519: (hpke.KEM.X25519, hpke.KDF.HKDF_SHA256),
    Kem.ML_KEM_768: (hpke.KEM.MLKEM768, hpke.KDF.HKDF_SHA256),
    Kem.HYBRID: (hpke.KEM.MLKEM768_X25519, hpke.KDF.HKDF_SHA256),
    Kem.ML_KEM_1024: (hpke.KEM.MLKEM1024, hpke.KDF.HKDF_SHA384),
}


class WrappedKey(BaseModel):
    model_config = ConfigDict(frozen=True)

    kem: Kem
    data: Hex


class EncryptionKey(BaseModel):
    """An ECU's public key. It is apart from its signing keys (5.4.1)."""

    model_config = ConfigDict(frozen=True)

    kem: Kem
    public: Hex

    @model_validator(mode="after")
    def _can_be_used(self) -> Self:
        self.wrap(b"trial", "", "")  # only this finds an X25519 point of low order
        return self

    @property
    def id(self) -> str:
        return hashlib.sha256(f"{self.kem} {self.public}".encode()).hexdigest()[:32]

    def wrap(self, content_key: bytes, ecu: str, package_sha256: str) -> WrappedKey:
        key = _public_key(self.kem, bytes.fromhex(self.public))
        data = _suite(self.kem).encrypt(content_key, key, _purpose(ecu, package_sha256))
        return WrappedKey(kem=self.kem, data=data.hex())


class DecryptionKey(BaseModel):
    model_config = ConfigDict(frozen=True)

    kem: Kem
    secret: Hex = Field(repr=False)

    @classmethod
    def generate(cls, kem: Kem) -> Self:
        seed = b"" if kem is Kem.X25519 else secrets.token_bytes(_ML_KEM_SEED_BYTES)
        curve = secrets.token_bytes(X25519_BYTES) if kem.has_x25519 else b""
        return cls(kem=kem, secret=(seed + curve).hex())

    def public(self) -> EncryptionKey:
        raw = b"".join(part.public_key().public_bytes_raw() for part in self._parts())
        return EncryptionKey.model_construct(kem=self.kem, public=raw.hex())

    def unwrap(self, wrapped: WrappedKey, ecu: str, package_sha256: str) -> bytes:
        parts = self._parts()
        key = hpke.MLKEM768X25519PrivateKey(*parts) if self.kem is Kem.HYBRID else parts[0]
        data, purpose = bytes.fromhex(wrapped.data), _purpose(ecu, package_sha256)
        try:
            return _suite(self.kem).decrypt(data, key, purpose)
        except (InvalidTag, ValueError):
            raise _failed(f"its key was not wrapped for this {self.kem} key") from None

    def _parts(self) -> list[Any]:
        secret = bytes.fromhex(self.secret)
        parts: list[Any] = []
        if self.kem is not Kem.X25519:
            is_large = self.kem is Kem.ML_KEM_1024
            kind = mlkem.MLKEM1024PrivateKey if is_large else mlkem.MLKEM768PrivateKey
            parts.append(kind.from_seed_bytes(secret[:_ML_KEM_SEED_BYTES]))
        if self.kem.has_x25519:
            parts.append(x25519.X25519PrivateKey.from_private_bytes(secret[-X25519_BYTES:]))
        return parts


def new_content_key() -> bytes:
    return Cobblestone256Encryptor.generate_key()


def encrypted(package: Iterable[bytes], content_key: bytes, package_sha256: str) -> Iterator[bytes]:
    cipher = Cobblestone256Encryptor(content_key, _context(package_sha256))
    yield from map(cipher.update, package)
    yield cipher.finalize()


def decrypted(chunks: Iterable[bytes], content_key: bytes, package_sha256: str) -> Iterator[bytes]:
    """Each piece is authenticated before it is yielded, and a missing end is noticed."""
    try:
        cipher = Cobblestone256Decryptor(content_key, _context(package_sha256))
    except ValueError:
        raise _failed("its key has the wrong length") from None
    try:
        yield from filter(None, map(cipher.update, chunks))
        yield cipher.finalize()
    except InvalidTag:
        raise _failed("it was altered, or encrypted under another key") from None


def _public_key(kem: Kem, raw: bytes) -> Any:
    match kem:
        case Kem.X25519:
            return x25519.X25519PublicKey.from_public_bytes(raw)
        case Kem.ML_KEM_768:
            return mlkem.MLKEM768PublicKey.from_public_bytes(raw)
        case Kem.ML_KEM_1024:
            return mlkem.MLKEM1024PublicKey.from_public_bytes(raw)
    lattice = _public_key(Kem.ML_KEM_768, raw[:-X25519_BYTES])
    return hpke.MLKEM768X25519PublicKey(lattice, _public_key(Kem.X25519, raw[-X25519_BYTES:]))


def _suite(kem: Kem) -> hpke.Suite:
    return hpke.Suite(*_SUITES[kem], hpke.AEAD.AES_256_GCM)


def _purpose(ecu: str, package_sha256: str) -> bytes:
    return f"pqota content key\0{package_sha256}\0{ecu}".encode()


def _context(package_sha256: str) -> bytes:
    return f"pqota package\0{package_sha256}".encode()


def _failed(detail: str) -> Rejected:
    return Rejected(RejectionCode.DECRYPTION_FAILED, detail)
