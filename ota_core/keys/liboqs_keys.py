"""The private keys that liboqs signs with: Falcon, Dilithium, and ML-DSA without its seed."""

from typing import Any, Self

from ota_core.crypto import liboqs
from ota_core.crypto.algorithms import Algorithm, Kind
from ota_core.errors import InvalidInput
from ota_core.keys import pem
from ota_core.keys.pairs import PrivateKey, PublicKey


def liboqs_scheme(algorithm: Algorithm, secret: bytes | None = None) -> Any:
    """An `oqs.Signature`, to use in a `with` block."""
    name = algorithm.name.upper() if algorithm.kind is Kind.ML_DSA else algorithm.name.capitalize()
    return liboqs.load().Signature(name, secret)


class LiboqsKey(PrivateKey):
    def __init__(self, public: PublicKey, secret: bytes) -> None:
        self.public = public
        self._secret = secret

    @classmethod
    def generate(cls, algorithm: Algorithm) -> Self:
        with liboqs_scheme(algorithm) as scheme:
            public = PublicKey(algorithm, scheme.generate_keypair())
            return cls(public, scheme.export_secret_key())

    @classmethod
    def from_material(cls, algorithm: Algorithm, material: bytes) -> Self:
        """Split what `to_pem` stores: the public key, then the secret one."""
        with liboqs_scheme(algorithm) as scheme:
            split = scheme.length_public_key
            if len(material) != split + scheme.length_secret_key:
                raise InvalidInput(pem.DAMAGED)
        return cls(PublicKey(algorithm, material[:split]), material[split:])

    def sign(self, message: bytes, *, hash_name: str | None = None) -> bytes:
        with liboqs_scheme(self.algorithm, self._secret) as scheme:
            try:
                return bytes(scheme.sign(message))
            except RuntimeError:
                raise InvalidInput(f"the {self.algorithm} key is damaged") from None

    def to_pem(self) -> str:
        return pem.armour("PRIVATE", self.algorithm, self.public.raw + self._secret)
