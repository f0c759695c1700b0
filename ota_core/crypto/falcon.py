"""Falcon, as submitted to NIST's third round."""

from collections.abc import Callable
from typing import ClassVar

from ota_core.crypto._lattice import LatticeAlgorithm
from ota_core.crypto.scheme import KeyPair

# The first byte of a public key, and of a secret. Bouncy Castle leaves them out.
_HEADERS = {"falcon-512": (b"\x09", b"\x59"), "falcon-1024": (b"\x0a", b"\x5a")}


class Falcon(LatticeAlgorithm):
    tuf_keytype = "falcon"
    key_bytes: ClassVar = {"falcon-512": (897, 1281), "falcon-1024": (1793, 2305)}
    # Open Quantum Safe has renumbered them twice. The last is for padded signatures.
    oids: ClassVar = {
        "falcon-512": ("1.3.9999.3.1", "1.3.9999.3.6", "1.3.9999.3.11", "1.3.9999.3.16"),
        "falcon-1024": ("1.3.9999.3.4", "1.3.9999.3.9", "1.3.9999.3.14", "1.3.9999.3.19"),
    }

    def public_in(self, material: bytes) -> bytes:
        header = _HEADERS[self.name][0]
        raw = super().public_in(material) or super().public_in(header + material)
        return raw if raw.startswith(header) else b""

    def pair_in(self, material: bytes, public_half: Callable[[], bytes]) -> KeyPair | None:
        public, secret = (size - 1 for size in self.key_bytes[self.name])
        if len(material) in (secret, secret + public):
            material = (
                _HEADERS[self.name][1] + material[:secret] + self.public_in(material[secret:])
            )
        return super().pair_in(material, public_half)
