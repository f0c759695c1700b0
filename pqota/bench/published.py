"""The figures that the papers state in words or tables. None was read off a chart."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    hardware: str


LA_MANNA = Paper(
    "La Manna et al.",
    "Assessing the Cost of Quantum Security for Automotive Over-The-Air Updates",
    "ZCU102, Cortex-A53",
)
S32G = Paper(
    "S32G paper",
    "Post-Quantum Secure Over-the-Air Update of Automotive Systems",
    "S32G274A: Cortex-A53 at 1 GHz; security engine, Cortex-M7 at 400 MHz",
)
BOS = Paper("Bos", "Embedded Post-Quantum Cryptography", "S32G2")
FRITZMANN = Paper(
    "Fritzmann et al.",
    "Post-Quantum Key Exchange Mechanism for Safety Critical Systems",
    "AURIX TC297",
)
SWITZLER = Paper(
    "Switzler",
    "NewHope: A Mobile Implementation of a Post-Quantum Cryptographic Key Encapsulation Mechanism",
    "Google Pixel",
)
PAPERS = (LA_MANNA, S32G, BOS, FRITZMANN, SWITZLER)

# La Manna et al., in ms. The text gives one figure for RSA and ECDSA together.
EXPERIMENT_MS = {
    "rsa-15360": {"S": 19, "L": 28},
    "ecdsa-p521": {"S": 19, "L": 28},
    "dilithium5": {"S": 28, "L": 139},
    "falcon-1024": {"S": 22, "L": 118},
}
# Their table I, which counts an RSA modulus or one coordinate of a point.
KEY_BYTES = {
    "ecdsa-p256": 32,
    "ecdsa-p384": 48,
    "ecdsa-p521": 64,
    "rsa-3072": 384,
    "rsa-7680": 960,
    "rsa-15360": 1920,
    "falcon-512": 897,
    "falcon-1024": 1793,
    "dilithium2": 1312,
    "dilithium3": 1952,
    "dilithium5": 2592,
}

# The S32G paper.
SIGNATURE_BYTES = {"dilithium2": 2420, "dilithium3": 3293, "dilithium5": 4595}
HOST_MS, SECURITY_ENGINE_MS = 0.5, 11.1

# Bos, in ms: install, then boot.
BOOT_MS = {
    ("rsa-4096", "1KB"): (2.6, 0.0),
    ("rsa-4096", "128KB"): (2.7, 0.2),
    ("ecdsa-p256", "1KB"): (6.2, 0.0),
    ("ecdsa-p256", "128KB"): (6.4, 0.2),
    ("dilithium3", "1KB"): (16.7, 0.0),
    ("dilithium3", "128KB"): (16.9, 0.2),
}

# Fritzmann et al.: key generation, encapsulation and decapsulation.
EXCHANGE_CYCLES = {"newhope-1024-cpa": (1_126_265, 1_641_684, 315_780)}
# Switzler's table 9: a whole exchange.
EXCHANGE_MS = {
    "newhope-512-cpa": 4.5,
    "newhope-512-cca": 6.5,
    "newhope-1024-cpa": 7.8,
    "newhope-1024-cca": 12.2,
}
# Both ways: Switzler for NewHope, and Fritzmann et al. for ECDH on a 256-bit curve.
EXCHANGE_BYTES = {
    "newhope-512-cpa": 2016,
    "newhope-512-cca": 2048,
    "newhope-1024-cpa": 4000,
    "newhope-1024-cca": 4032,
    "x25519": 64,
    "p-256": 64,
}
