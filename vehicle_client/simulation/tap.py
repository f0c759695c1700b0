"""A vehicle's modem: counts what passes, sees whether altered bytes were read, and can drop out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ota_core.errors import Unavailable
from ota_core.streams import ChunkReader
from ota_service.relay import TAMPERED_HEADER
from vehicle_client.ports import Response, Transport
from vehicle_client.simulation.api import Traffic


class Tap:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.drop_at_percent: int | None = None  # of the next package; cleared once it has happened
        self.reset()

    def reset(self) -> None:
        self._requests = self._bytes_down = self._bytes_up = 0
        self.attacks_read: set[str] = set()
        self.longest_altered_read = 0
        self.was_refused = False

    @property
    def traffic(self) -> Traffic:
        return Traffic(
            requests=self._requests, bytes_down=self._bytes_down, bytes_up=self._bytes_up
        )

    @contextmanager
    def request(self, path: str, body: bytes | None = None, offset: int = 0) -> Iterator[Response]:
        self._requests += 1
        self._bytes_up += len(body or b"")
        with self._transport.request(path, body, offset) as response:
            chunks = response.chunks
            self.was_refused |= 400 <= response.status < 500 and not path.endswith(".root.json")
            if self.drop_at_percent is not None and "/image/targets/" in path:
                length = int(response.headers.get("Content-Length", 0))
                chunks = self._dropping(chunks, length * self.drop_at_percent // 100)
            yield replace(response, chunks=self._watched(response, chunks))

    def _dropping(self, chunks: Iterator[bytes], count: int) -> Iterator[bytes]:
        yield from ChunkReader(chunks).stream(count)
        self.drop_at_percent = None
        raise Unavailable("the link dropped")

    def _watched(self, response: Response, chunks: Iterator[bytes]) -> Iterator[bytes]:
        attack, _, first_altered = response.headers.get(TAMPERED_HEADER, "").partition(" ")

        honest = int(first_altered or 0)

        def note(read: int) -> None:
            if attack and read > honest:
                self.attacks_read.add(attack)
                self.longest_altered_read = max(self.longest_altered_read, read - honest)

        def counted() -> Iterator[bytes]:
            read = 0
            for chunk in chunks:
                read += len(chunk)
                self._bytes_down += len(chunk)
                note(read)
                yield chunk

        note(0)  # the status may be what was altered
        return counted()
