"""What the lattice schemes share: our C libraries verify, and liboqs does the rest."""

import importlib
from typing import Any, cast

from ota_core.crypto._c_verifiers import C_VERIFIERS
from ota_core.crypto.scheme import Algorithm, Family, KeyPair, Verifier


class LatticeAlgorithm(Algorithm):
    family = Family.PQ

    def verifier(self, raw: bytes, provider: str) -> Verifier:
        return (C_VERIFIERS.get(provider) or _liboqs().verifier)(self, raw)

    def generate(self) -> KeyPair:
        return cast(KeyPair, _liboqs().generate(self))

    def sign(self, secret: bytes, message: bytes, hash_name: str) -> bytes:
        return cast(bytes, _liboqs().sign(self, secret, message))

    def from_armour(self, material: bytes) -> KeyPair:
        return cast(KeyPair, _liboqs().split(self, material))


def _liboqs() -> Any:
    """By name, since a vehicle only verifies these schemes, and a board lacks the module."""
    return importlib.import_module("ota_core.crypto.liboqs")
