"""Dilithium, the third-round scheme that became ML-DSA."""

from ota_core.crypto._lattice import LatticeAlgorithm


class Dilithium(LatticeAlgorithm):
    tuf_keytype = "dilithium"
