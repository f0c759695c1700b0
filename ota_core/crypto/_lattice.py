"""What the lattice schemes share: our C libraries verify, and liboqs does the rest."""

import importlib
from collections.abc import Callable
from typing import Any, ClassVar, cast

from ota_core.crypto._c_verifiers import C_VERIFIERS
from ota_core.crypto.scheme import Algorithm, Family, KeyPair, Verifier


class LatticeAlgorithm(Algorithm):
    family = Family.PQ
    key_bytes: ClassVar[dict[str, tuple[int, int]]]  # public and secret, by each algorithm's name

    def verifier(self, raw: bytes, provider: str) -> Verifier:
        return (C_VERIFIERS.get(provider) or _liboqs().verifier)(self, raw)

    def generate(self) -> KeyPair:
        return cast(KeyPair, _liboqs().generate(self))

    def sign(self, secret: bytes, message: bytes, hash_name: str) -> bytes:
        return cast(bytes, _liboqs().sign(self, secret, message))

    def from_armour(self, material: bytes) -> KeyPair:
        return cast(KeyPair, _liboqs().split(self, material))

    def public_in(self, material: bytes) -> bytes:
        return material if len(material) == self.key_bytes[self.name][0] else b""

    def pair_in(self, material: bytes, public_half: Callable[[], bytes]) -> KeyPair | None:
        """The secret, and perhaps the public key after it: liboqs cannot work that out."""
        public, secret = self.key_bytes[self.name]
        if len(material) not in (secret, secret + public):
            return None
        return material[secret:] or public_half(), material[:secret]


def _liboqs() -> Any:
    """By name, since a vehicle only verifies these schemes, and a board lacks the module."""
    return importlib.import_module("ota_core.crypto.liboqs")
