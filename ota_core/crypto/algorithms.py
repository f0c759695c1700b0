"""The table of signature algorithms, and the suites made from them."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator

from ota_core.errors import InvalidInput, suggest


class Family(StrEnum):
    CLASSICAL = "classical"
    PQ = "pq"


class Kind(StrEnum):
    """The scheme behind an algorithm. The value is its key type in TUF metadata."""

    ECDSA = "ecdsa"
    ED25519 = "ed25519"
    RSA = "rsa"
    FALCON = "falcon"
    DILITHIUM = "dilithium"
    ML_DSA = "ml-dsa"


@dataclass(frozen=True)
class Algorithm:
    name: str
    wire_id: int  # stored in packages and key files, so never reused
    kind: Kind
    security_bits: int
    tuf_scheme: str

    def __hash__(self) -> int:
        return self.wire_id  # every key lookup comes here

    @functools.cached_property
    def family(self) -> Family:
        classical = self.kind in (Kind.ECDSA, Kind.ED25519, Kind.RSA)
        return Family.CLASSICAL if classical else Family.PQ

    @property
    def matching_hash(self) -> str:
        """The smallest SHA-2 whose collision resistance reaches this algorithm's strength."""
        return f"sha{2 * self.security_bits}"

    @property
    def rsa_bits(self) -> int:
        return int(self.name.removeprefix("rsa-"))

    def __str__(self) -> str:
        return self.name


ALGORITHMS = (
    Algorithm("ecdsa-p256", 0x01, Kind.ECDSA, 128, "ecdsa-sha2-nistp256"),
    Algorithm("ecdsa-p384", 0x02, Kind.ECDSA, 192, "ecdsa-sha2-nistp384"),
    Algorithm("ecdsa-p521", 0x03, Kind.ECDSA, 256, "ecdsa-sha2-nistp521"),
    Algorithm("ed25519", 0x08, Kind.ED25519, 128, "ed25519"),
    Algorithm("rsa-3072", 0x10, Kind.RSA, 128, "rsassa-pss-sha256"),
    Algorithm("rsa-4096", 0x11, Kind.RSA, 128, "rsassa-pss-sha256"),
    Algorithm("rsa-7680", 0x12, Kind.RSA, 192, "rsassa-pss-sha384"),
    Algorithm("rsa-15360", 0x13, Kind.RSA, 256, "rsassa-pss-sha512"),
    Algorithm("falcon-512", 0x81, Kind.FALCON, 128, "falcon-512/1"),
    Algorithm("falcon-1024", 0x82, Kind.FALCON, 256, "falcon-1024/1"),
    Algorithm("dilithium2", 0x91, Kind.DILITHIUM, 128, "dilithium2/1"),
    Algorithm("dilithium3", 0x92, Kind.DILITHIUM, 192, "dilithium3/1"),
    Algorithm("dilithium5", 0x93, Kind.DILITHIUM, 256, "dilithium5/1"),
    Algorithm("ml-dsa-44", 0xA1, Kind.ML_DSA, 128, "ml-dsa-44/1"),
    Algorithm("ml-dsa-65", 0xA2, Kind.ML_DSA, 192, "ml-dsa-65/1"),
    Algorithm("ml-dsa-87", 0xA3, Kind.ML_DSA, 256, "ml-dsa-87/1"),
)
BY_WIRE_ID = {entry.wire_id: entry for entry in ALGORITHMS}
DEFAULT_SUITE = "ecdsa-p256+ml-dsa-65"


def _spelling(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


_BY_SPELLING = {_spelling(entry.name): entry for entry in ALGORITHMS}


def algorithm_named(name: str) -> Algorithm:
    """Look up an algorithm without regard to case, `-` or `_`."""
    if found := _BY_SPELLING.get(_spelling(name)):
        return found
    hint = suggest(name, (entry.name for entry in ALGORITHMS))
    raise InvalidInput(f"unknown algorithm {name!r}; {hint}")


@dataclass(frozen=True)
class Suite:
    """One algorithm, or a classical one followed by a post-quantum one."""

    algorithms: tuple[Algorithm, ...]

    @classmethod
    def of(cls, algorithms: Iterable[Algorithm]) -> Self:
        ordered = tuple(sorted(algorithms, key=lambda entry: entry.family is Family.PQ))
        if not ordered or len({entry.family for entry in ordered}) != len(ordered):
            given = " and ".join(entry.name for entry in ordered) or "nothing"
            raise InvalidInput(
                f"a suite is one algorithm, or one classical and one post-quantum; got {given}"
            )
        return cls(ordered)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls.of(algorithm_named(name) for name in text.split("+"))

    @property
    def strongest(self) -> Algorithm:
        return max(self.algorithms, key=lambda entry: entry.security_bits)

    def __str__(self) -> str:
        return "+".join(entry.name for entry in self.algorithms)


AlgorithmName = Annotated[str, AfterValidator(lambda text: algorithm_named(text).name)]
SuiteName = Annotated[str, AfterValidator(lambda text: str(Suite.parse(text)))]
