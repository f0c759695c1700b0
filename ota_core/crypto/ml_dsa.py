"""ML-DSA (FIPS 204). OpenSSL signs with a seed, and liboqs with a key that came without one."""

import hashlib
from typing import Any

from cryptography.hazmat.primitives.asymmetric import mldsa

from ota_core.crypto._lattice import LatticeAlgorithm
from ota_core.crypto.openssl import OpenSslAlgorithm
from ota_core.crypto.scheme import KeyPair, PublicHalf, Verifier
from ota_core.errors import InvalidInput

_FORMS: dict[str, tuple[Any, Any, str]] = {
    "ml-dsa-44": (mldsa.MLDSA44PublicKey, mldsa.MLDSA44PrivateKey, "2.16.840.1.101.3.4.3.17"),
    "ml-dsa-65": (mldsa.MLDSA65PublicKey, mldsa.MLDSA65PrivateKey, "2.16.840.1.101.3.4.3.18"),
    "ml-dsa-87": (mldsa.MLDSA87PublicKey, mldsa.MLDSA87PrivateKey, "2.16.840.1.101.3.4.3.19"),
}
_SEED_ALONE, _BOTH = b"\x80\x20", b"\x30\x82"  # each form's tag, and the start of its length


class MlDsa(OpenSslAlgorithm, LatticeAlgorithm):
    tuf_keytype = "ml-dsa"
    armoured = frozenset({"PRIVATE"})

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

    def from_pkcs8(self, oid: str, key: bytes, public_half: PublicHalf) -> KeyPair | None:
        """RFC 9881 has three forms. `cryptography` reads only the seed; OpenSSL writes both."""
        from cryptography.hazmat import asn1  # slow to load, and no vehicle reads these

        @asn1.sequence
        class SeedAndExpanded:
            seed: bytes
            expanded: bytes

        _, private_type, own_oid = _FORMS[self.name]
        if oid != own_oid or key.startswith(_SEED_ALONE):
            return None
        try:
            if key.startswith(_BOTH):
                both = asn1.decode_der(SeedAndExpanded, key)
                secret = private_type.from_seed_bytes(both.seed)
                raw = self.encode(secret.public_key())
                if not _belongs(both.expanded, raw):
                    raise ValueError("its two halves differ")
                return raw, secret
            expanded = asn1.decode_der(bytes, key)
        except ValueError:
            raise InvalidInput(
                "the ML-DSA key is damaged, or in a form from before RFC 9881, "
                "which `openssl pkey` converts"
            ) from None
        algorithm, raw = public_half()  # liboqs cannot work it out
        if algorithm != self or not _belongs(expanded, raw):
            raise InvalidInput("the public key that is with it belongs to another key")
        return raw, expanded


def _belongs(expanded: bytes, raw: bytes) -> bool:
    """An expanded key holds the hash of its public key: FIPS 204's tr."""
    return expanded[64:128] == hashlib.shake_256(raw).digest(64)
