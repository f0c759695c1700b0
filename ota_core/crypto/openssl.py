"""What the schemes share that `cryptography`, OpenSSL's Python binding, has keys for."""

import hashlib
from abc import abstractmethod
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from ota_core.crypto.scheme import Algorithm, KeyPair, Stream, Verifier, buffered

_SHA2 = hashes.SHA224(), hashes.SHA256(), hashes.SHA384(), hashes.SHA512()
HASHES = {function.name: function for function in _SHA2}


class OpenSslAlgorithm(Algorithm):
    is_hex_in_tuf = False
    armoured = frozenset()

    @abstractmethod
    def new_secret(self) -> Any: ...

    @abstractmethod
    def encode(self, key: object) -> bytes:
        """A public key's raw form: empty if of another scheme, ValueError if of another size."""

    @abstractmethod
    def decode(self, raw: bytes) -> Any:
        """The inverse of `encode`. Raise ValueError unless `raw` is a key of this algorithm."""

    def check_secret(self, secret: Any) -> None:
        """Raise `InvalidInput` for damage that loading the key does not find."""

    def verifier(self, raw: bytes, provider: str) -> Verifier:
        check = self.decode(raw).verify
        return Verifier(self, lambda signature, _: buffered(check, signature), InvalidSignature)

    def generate(self) -> KeyPair:
        secret = self.new_secret()
        return self.encode(secret.public_key()), secret

    def sign(self, secret: Any, message: bytes, hash_name: str) -> bytes:
        return bytes(secret.sign(message))

    def public_pem(self, raw: bytes) -> str:
        form = Encoding.PEM, PublicFormat.SubjectPublicKeyInfo
        return str(self.decode(raw).public_bytes(*form), "ascii")

    def private_pem(self, raw: bytes, secret: Any) -> str:
        form = Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption()
        return str(secret.private_bytes(*form), "ascii")


class HashingAlgorithm(OpenSslAlgorithm):
    """It signs a hash of the message, and so can stream."""

    @abstractmethod
    def verify_digest(self, key: Any, signature: bytes, digest: bytes, hash_name: str) -> None: ...

    def verifier(self, raw: bytes, provider: str) -> Verifier:
        def start(signature: bytes, hash_name: str | None) -> Stream:
            state = hashlib.new(name := hash_name or self.matching_hash)
            return state.update, lambda: self.verify_digest(key, signature, state.digest(), name)

        key = self.decode(raw)
        return Verifier(self, start, InvalidSignature)
