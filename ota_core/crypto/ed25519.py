"""Ed25519."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ota_core.crypto.openssl import OpenSslAlgorithm
from ota_core.crypto.scheme import Family


class Ed25519(OpenSslAlgorithm):
    family = Family.CLASSICAL
    tuf_keytype = "ed25519"
    is_hex_in_tuf = True
    can_stream = False

    def new_secret(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.generate()

    def encode(self, key: object) -> bytes:
        return key.public_bytes_raw() if isinstance(key, Ed25519PublicKey) else b""

    def decode(self, raw: bytes) -> Ed25519PublicKey:
        return Ed25519PublicKey.from_public_bytes(raw)
