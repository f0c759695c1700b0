"""What every provider implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

from ota_core.crypto.algorithms import Algorithm
from ota_core.errors import Rejected, RejectionCode


class Verification(Protocol):
    """One signature being checked against a message that arrives in pieces."""

    def update(self, data: bytes, /) -> None: ...

    def finish(self) -> None:
        """Return if the signature is valid; otherwise raise `Rejected`."""


class Verifier(ABC):
    """A prepared public key. Threads may share one."""

    def __init__(self, algorithm: Algorithm) -> None:
        self._algorithm = algorithm

    @abstractmethod
    def begin(self, signature: bytes, *, hash_name: str | None = None) -> Verification:
        """Start a check. `hash_name` replaces the hash of RSA or ECDSA; others have no choice."""

    def verify(self, message: bytes, signature: bytes) -> None:
        """Return if the signature is valid; otherwise raise `Rejected`."""
        verification = self.begin(signature)
        verification.update(message)
        verification.finish()


class BufferedVerification:
    """Collects the message for a library that cannot take it in pieces."""

    def __init__(self, check: Callable[[bytes], None]) -> None:
        self._check = check
        self._message = bytearray()

    def update(self, data: bytes, /) -> None:
        self._message += data

    def finish(self) -> None:
        self._check(bytes(self._message))


def bad_signature(algorithm: Algorithm) -> Rejected:
    return Rejected(RejectionCode.BAD_SIGNATURE, f"the {algorithm} signature is not valid")


def bad_key(algorithm: Algorithm) -> Rejected:
    return Rejected(RejectionCode.MALFORMED, f"not a valid {algorithm} public key")
