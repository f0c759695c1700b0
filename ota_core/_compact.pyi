"""The compact C verifier. Use it through `ota_core.crypto.verifier`."""

from typing import final

def check_key(algorithm: str, key: bytes, /) -> None:
    """Raise ValueError for an unknown algorithm or a badly encoded key."""

@final
class Stream:
    """One verification in progress. Using it after `finish` raises RuntimeError."""

    def __new__(cls, algorithm: str, key: bytes, signature: bytes, /) -> Stream:
        """Raise ValueError for an unknown algorithm. `finish` judges the key and the signature."""

    def update(self, data: bytes | bytearray | memoryview, /) -> None: ...
    def finish(self) -> None:
        """Return if the signature is valid; otherwise raise ValueError."""
