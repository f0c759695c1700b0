"""Byte streams: images pass through in pieces, so memory does not grow with them."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

CHUNK_SIZE = 256 * 1024


def file_chunks(path: Path, start: int = 0) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        while chunk := file.read(CHUNK_SIZE):
            yield chunk


def sha256_of(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


class ChunkReader:
    """Reads exact counts of bytes from pieces of any size."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._pending = b""

    def stream(self, count: int) -> Iterator[bytes]:
        """Yield the next `count` bytes, or fewer if the source ends."""
        while count > 0:
            if not self._pending:
                chunk = next(self._chunks, None)
                if chunk is None:
                    return
                self._pending = chunk
            piece, self._pending = self._pending[:count], self._pending[count:]
            count -= len(piece)
            yield piece

    def read(self, count: int) -> bytes:
        return b"".join(self.stream(count))
