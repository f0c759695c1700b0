"""The C verifiers. Use them through `ota_core.crypto.verifier`."""

from typing import final

class InvalidSignature(Exception):
    """The signature is badly encoded, or does not match the key and message."""

@final
class Stream:
    """One verification in progress. Using it after `finish` raises RuntimeError."""

    def update(self, data: bytes | bytearray | memoryview, /) -> None: ...
    def finish(self) -> None:
        """Return if the signature is valid; otherwise raise InvalidSignature."""

@final
class PublicKey:
    def __new__(cls, algorithm: str, key: bytes, /, *, backend: str | None = None) -> PublicKey:
        """Raise ValueError for an unknown algorithm or a badly encoded key.

        `backend` forces one of `backends()`; any other name raises LookupError.
        """

    @property
    def backend(self) -> str:
        """The back end that verifies with this key."""

    def begin(self, signature: bytes, /) -> Stream:
        """Start a verification. A bad signature is reported by `Stream.finish`, never here."""

def backend() -> str:
    """Name the back end that keys use by default."""

def backends() -> tuple[str, ...]:
    """Name each back end that this CPU runs, fastest first."""
