"""Private keys for the services and the commands. A board has none of this."""

from importlib import resources

from ota_core.crypto.algorithms import Algorithm, Suite
from ota_core.keys.pairs import ExportableKey, PrivateKey, PublicKey

generate_key = ExportableKey.generate
load_private_key = ExportableKey.from_pem


def generate_keys(suite: Suite) -> list[ExportableKey]:
    return [generate_key(algorithm) for algorithm in suite.algorithms]


def is_slow_to_generate(algorithm: Algorithm) -> bool:
    return algorithm.is_slow_to_generate


class StandInKey(PrivateKey):
    """Signs with zeros, to show how long a document would be under a key that is elsewhere."""

    def __init__(self, public: PublicKey) -> None:
        self.public = public

    def sign(self, message: bytes, *, hash_name: str | None = None) -> bytes:
        return bytes(self.algorithm.signature_bytes)


def simulation_key(algorithm: Algorithm, holder: int) -> ExportableKey:
    """A fresh key or, where that takes minutes, the PUBLIC test key numbered `holder`.

    A program's roles count up from 0 and the attacker takes -1, so that no two share a key.
    """
    if not is_slow_to_generate(algorithm):
        return generate_key(algorithm)
    bundle = resources.files("ota_core.keys") / "public_test_keys" / f"{algorithm}.pem"
    begin = "-----BEGIN PRIVATE KEY-----"
    return load_private_key(begin + bundle.read_text("ascii").split(begin)[1:][holder])
