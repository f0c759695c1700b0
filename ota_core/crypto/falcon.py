"""Falcon, as submitted to NIST's third round."""

from ota_core.crypto._lattice import LatticeAlgorithm


class Falcon(LatticeAlgorithm):
    tuf_keytype = "falcon"
