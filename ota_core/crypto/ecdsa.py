"""ECDSA on NIST's prime curves. A raw key is a SEC 1 point."""

from typing import Any

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from ota_core.crypto.openssl import HASHES, HashingAlgorithm
from ota_core.crypto.scheme import Family

_CURVES = {"ecdsa-p256": ec.SECP256R1(), "ecdsa-p384": ec.SECP384R1(), "ecdsa-p521": ec.SECP521R1()}


class Ecdsa(HashingAlgorithm):
    family = Family.CLASSICAL
    tuf_keytype = "ecdsa"

    def new_secret(self) -> ec.EllipticCurvePrivateKey:
        return ec.generate_private_key(_CURVES[self.name])

    def encode(self, key: object) -> bytes:
        if not isinstance(key, ec.EllipticCurvePublicKey):
            return b""
        if key.curve.name != _CURVES[self.name].name:
            raise ValueError(f"the curve {key.curve.name} is not supported")
        return key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)

    def decode(self, raw: bytes) -> ec.EllipticCurvePublicKey:
        return ec.EllipticCurvePublicKey.from_encoded_point(_CURVES[self.name], raw)

    def verify_digest(self, key: Any, signature: bytes, digest: bytes, hash_name: str) -> None:
        key.verify(signature, digest, ec.ECDSA(Prehashed(HASHES[hash_name])))

    def sign(self, secret: ec.EllipticCurvePrivateKey, message: bytes, hash_name: str) -> bytes:
        return secret.sign(message, ec.ECDSA(HASHES[hash_name]))

    def is_listed_as(self, keytype: str, scheme: str) -> bool:
        """Older TUF tools write the scheme as the key's type too."""
        return scheme == self.tuf_scheme and keytype in (self.tuf_keytype, scheme)
