"""RSA-PSS, and PKCS #1 v1.5 in other people's repositories. A raw key is PKCS #1 DER."""

import re
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed

from ota_core.crypto.openssl import HASHES, HashingAlgorithm
from ota_core.crypto.scheme import Family
from ota_core.errors import InvalidInput


class Rsa(HashingAlgorithm):
    family = Family.CLASSICAL
    tuf_keytype = "rsa"

    @property
    def bits(self) -> int:
        return int(self.name.removeprefix("rsa-"))

    def new_secret(self) -> rsa.RSAPrivateKey:
        return rsa.generate_private_key(public_exponent=65537, key_size=self.bits)

    def encode(self, key: object) -> bytes:
        if not isinstance(key, rsa.RSAPublicKey):
            return b""
        if key.key_size != self.bits:
            raise ValueError(f"RSA keys of {key.key_size} bits are not supported")
        return key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.PKCS1)

    def decode(self, raw: bytes) -> rsa.RSAPublicKey:
        key = serialization.load_der_public_key(raw)
        if not isinstance(key, rsa.RSAPublicKey) or key.key_size != self.bits:
            raise ValueError(f"not an {self} key")
        return key

    def check_secret(self, secret: rsa.RSAPrivateKey) -> None:
        numbers = secret.private_numbers()
        if numbers.p * numbers.q != numbers.public_numbers.n:
            raise InvalidInput("the RSA key is damaged")

    def verify_digest(self, key: Any, signature: bytes, digest: bytes, hash_name: str) -> None:
        # Any salt length, as other TUF clients accept.
        pss = padding.PSS(padding.MGF1(HASHES[hash_name]), padding.PSS.AUTO)
        scheme = padding.PKCS1v15() if "pkcs1v15" in self.tuf_scheme else pss
        key.verify(signature, digest, scheme, Prehashed(HASHES[hash_name]))

    def sign(self, secret: rsa.RSAPrivateKey, message: bytes, hash_name: str) -> bytes:
        pss = padding.PSS(padding.MGF1(HASHES[hash_name]), padding.PSS.DIGEST_LENGTH)
        return secret.sign(message, pss, HASHES[hash_name])


def read_any_rsa(scheme: str, pem: str) -> tuple[Rsa, bytes]:
    """A key as any TUF repository may list it, in the table or not; otherwise ValueError."""
    key = serialization.load_pem_public_key(pem.encode())
    match = re.fullmatch(r"(?:rsassa-pss|rsa-pkcs1v15)-sha(224|256|384|512)", scheme)
    if match is None or not isinstance(key, rsa.RSAPublicKey) or key.key_size < 2048:
        raise ValueError("not an RSA key of 2048 bits or more, in a known scheme")
    algorithm = Rsa(f"rsa-{key.key_size}", 0, int(match[1]) // 2, (key.key_size + 7) // 8, scheme)
    return algorithm, algorithm.encode(key)
