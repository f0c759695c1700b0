"""Dilithium, the third-round scheme that became ML-DSA."""

from typing import ClassVar

from ota_core.crypto._lattice import LatticeAlgorithm


class Dilithium(LatticeAlgorithm):
    tuf_keytype = "dilithium"
    key_bytes: ClassVar = {
        "dilithium2": (1312, 2528),
        "dilithium3": (1952, 4000),
        "dilithium5": (2592, 4864),
    }
    oids: ClassVar = {
        "dilithium2": ("1.3.6.1.4.1.2.267.7.4.4",),
        "dilithium3": ("1.3.6.1.4.1.2.267.7.6.5",),
        "dilithium5": ("1.3.6.1.4.1.2.267.7.8.7",),
    }
