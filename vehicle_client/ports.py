"""All that the agent needs from the world. A board, a simulation and a test each supply these."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

Stopwatch = Callable[[], float]
"""Monotonic seconds. The agent has no calendar but the time that the Director attests."""

Sink = Callable[[bytes], object]


class Storage(Protocol):
    """Small records. A write is durable and whole when it returns."""

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, data: bytes) -> None: ...

    def delete(self, name: str) -> None: ...


class ImageStore(Protocol):
    """Large files: an ECU's two slots, and a Primary's downloads."""

    def writing(self, name: str) -> AbstractContextManager[Sink]:
        """If the block fails, the file's content is undefined."""

    def chunks(self, name: str) -> Iterator[bytes]: ...

    def delete(self, name: str) -> None: ...


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    chunks: Iterator[bytes]


class Transport(Protocol):
    def request(self, path: str, body: bytes | None = None) -> AbstractContextManager[Response]:
        """GET, or POST a JSON body. Yield bytes as they arrive; raise `Unavailable` on failure."""


class Link(Protocol):
    """From the Primary to one Secondary. It carries bytes, and is trusted by neither end."""

    def call(self, operation: str, body: Iterable[bytes]) -> bytes: ...


class Hooks(Protocol):
    """The platform's part in an installation."""

    def activate(self, slot: str) -> None:
        """Start running the image in `slot`."""

    def is_healthy(self) -> bool: ...
