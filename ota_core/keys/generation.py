"""Make or load a private key of any algorithm. Not for the vehicle: this reaches liboqs."""

from importlib import resources

from ota_core.crypto import openssl
from ota_core.crypto.algorithms import Algorithm, Kind, Suite
from ota_core.keys import pem
from ota_core.keys.liboqs_keys import LiboqsKey
from ota_core.keys.pairs import OpenSslKey, PrivateKey


def generate_key(algorithm: Algorithm) -> PrivateKey:
    if algorithm.kind in openssl.KINDS:
        return OpenSslKey.generate(algorithm)
    return LiboqsKey.generate(algorithm)


def generate_keys(suite: Suite) -> list[PrivateKey]:
    return [generate_key(algorithm) for algorithm in suite.algorithms]


def load_private_key(text: str) -> PrivateKey:
    if ours := pem.unarmour("PRIVATE", text):
        return LiboqsKey.from_material(*ours)
    return OpenSslKey.from_pem(text)


def is_slow_to_generate(algorithm: Algorithm) -> bool:
    return algorithm.kind is Kind.RSA and algorithm.rsa_bits > 4096


def simulation_key(algorithm: Algorithm, holder: int) -> PrivateKey:
    """A fresh key or, where that takes minutes, the PUBLIC test key numbered `holder`.

    A program's roles count up from 0 and the attacker takes -1, so that no two share a key.
    """
    if not is_slow_to_generate(algorithm):
        return generate_key(algorithm)
    bundle = resources.files("ota_core.keys") / "public_test_keys" / f"{algorithm}.pem"
    begin = "-----BEGIN PRIVATE KEY-----"
    return OpenSslKey.from_pem(begin + bundle.read_text("ascii").split(begin)[1:][holder])
