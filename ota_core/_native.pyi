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
    def __new__(cls, algorithm: str, key: bytes, /) -> PublicKey:
        """Raise ValueError for an unknown algorithm or a badly encoded key."""

    def begin(self, signature: bytes, /) -> Stream:
        """Start a verification. A bad signature is reported by `Stream.finish`, never here."""

def backend() -> str:
    """Name the arithmetic kernels in use."""
