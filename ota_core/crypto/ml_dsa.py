"""ML-DSA (FIPS 204). OpenSSL signs with a seed, and liboqs with a key that came without one."""

import hashlib
from collections.abc import Callable
from typing import Any, ClassVar

from cryptography.hazmat.primitives.asymmetric import mldsa

from ota_core.crypto._lattice import LatticeAlgorithm
from ota_core.crypto.openssl import OpenSslAlgorithm
from ota_core.crypto.scheme import KeyPair, Verifier
from ota_core.errors import InvalidInput

_FORMS: dict[str, tuple[Any, Any]] = {
    "ml-dsa-44": (mldsa.MLDSA44PublicKey, mldsa.MLDSA44PrivateKey),
    "ml-dsa-65": (mldsa.MLDSA65PublicKey, mldsa.MLDSA65PrivateKey),
    "ml-dsa-87": (mldsa.MLDSA87PublicKey, mldsa.MLDSA87PrivateKey),
}
_SEED_BYTES = 32


class MlDsa(OpenSslAlgorithm, LatticeAlgorithm):
    tuf_keytype = "ml-dsa"
    armoured = frozenset({"PRIVATE"})
    key_bytes: ClassVar = {
        "ml-dsa-44": (1312, 2560),
        "ml-dsa-65": (1952, 4032),
        "ml-dsa-87": (2592, 4896),
    }
    oids: ClassVar = {
        "ml-dsa-44": ("2.16.840.1.101.3.4.3.17",),
        "ml-dsa-65": ("2.16.840.1.101.3.4.3.18",),
        "ml-dsa-87": ("2.16.840.1.101.3.4.3.19",),
    }

    def new_secret(self) -> Any:
        return _FORMS[self.name][1].generate()

    def encode(self, key: Any) -> bytes:
        return key.public_bytes_raw() if isinstance(key, _FORMS[self.name][0]) else b""

    def decode(self, raw: bytes) -> Any:
        return _FORMS[self.name][0].from_public_bytes(raw)

    def verifier(self, raw: bytes, provider: str) -> Verifier:
        base = OpenSslAlgorithm if provider == "reference" else LatticeAlgorithm
        return base.verifier(self, raw, provider)

    def sign(self, secret: Any, message: bytes, hash_name: str) -> bytes:
        base = LatticeAlgorithm if isinstance(secret, bytes) else OpenSslAlgorithm
        return base.sign(self, secret, message, hash_name)

    def private_pem(self, raw: bytes, secret: Any) -> str:
        base = LatticeAlgorithm if isinstance(secret, bytes) else OpenSslAlgorithm
        return base.private_pem(self, raw, secret)

    def pair_in(self, material: bytes, public_half: Callable[[], bytes]) -> KeyPair | None:
        """RFC 9881 adds two forms: a seed, and a seed with the expanded key after it."""
        seed, expanded = material[:_SEED_BYTES], material[_SEED_BYTES:]
        if len(material) - _SEED_BYTES not in (0, self.key_bytes[self.name][1]):
            return super().pair_in(material, public_half)
        secret = _FORMS[self.name][1].from_seed_bytes(seed)
        raw = self.encode(secret.public_key())
        # An expanded key holds the hash of its public key: FIPS 204's tr.
        if expanded and expanded[64:128] != hashlib.shake_256(raw).digest(64):
            raise InvalidInput(f"the {self} key is damaged: its seed gives another key")
        return raw, secret
