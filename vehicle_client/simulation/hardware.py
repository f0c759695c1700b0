"""A simulated ECU's flash and boot loader."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ota_core.streams import file_chunks
from ota_service.errors import NotFound
from vehicle_client.ports import Sink


class MemoryStorage:
    def __init__(self) -> None:
        self.records: dict[str, bytes] = {}

    def read(self, name: str) -> bytes | None:
        return self.records.get(name)

    def write(self, name: str, data: bytes) -> None:
        self.records[name] = data

    def delete(self, name: str) -> None:
        self.records.pop(name, None)


class PooledImages:
    """One ECU's large files, in a folder that a fleet shares and that holds each content once.

    The hash is taken here, from the bytes written, so it owes nothing to what a client claims.
    """

    def __init__(self, pool: Path) -> None:
        self._pool = pool
        self.sha256: dict[str, str] = {}

    @contextmanager
    def writing(self, name: str) -> Iterator[Sink]:
        self.delete(name)
        digest = hashlib.sha256()
        draft = self._pool / f".{secrets.token_hex(8)}"
        try:
            with draft.open("wb") as file:

                def sink(chunk: bytes) -> None:
                    digest.update(chunk)
                    file.write(chunk)

                yield sink
            if not (kept := self._pool / digest.hexdigest()).exists():
                draft.replace(kept)
        finally:
            draft.unlink(missing_ok=True)
        self.sha256[name] = digest.hexdigest()

    def chunks(self, name: str) -> Iterator[bytes]:
        return file_chunks(self._pool / self.sha256[name])

    def delete(self, name: str) -> None:
        self.sha256.pop(name, None)

    def flash(self, name: str, sha256: str) -> None:
        if not (self._pool / sha256).exists():
            raise NotFound(f"the factory has no image with the hash {sha256}")
        self.sha256[name] = sha256


def add_to_pool(pool: Path, chunks: Iterable[bytes]) -> None:
    with PooledImages(pool).writing("image") as sink:
        for chunk in chunks:
            sink(chunk)


class BootLoader:
    """`Hooks` under which every image starts, and is healthy."""

    def __init__(self) -> None:
        self.started = "a"

    def activate(self, slot: str) -> None:
        self.started = slot

    def is_healthy(self) -> bool:
        return True
