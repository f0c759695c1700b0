"""Watches a vehicle's transport: how much passed, and whether the client read altered bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ota_service.relay import TAMPERED_HEADER
from vehicle_client.ports import Response, Transport
from vehicle_client.simulation.api import Traffic


class Tap:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.reset()

    def reset(self) -> None:
        self._requests = self._bytes_down = self._bytes_up = 0
        self.attacks_read: set[str] = set()

    @property
    def traffic(self) -> Traffic:
        return Traffic(
            requests=self._requests, bytes_down=self._bytes_down, bytes_up=self._bytes_up
        )

    @contextmanager
    def request(self, path: str, body: bytes | None = None) -> Iterator[Response]:
        self._requests += 1
        self._bytes_up += len(body or b"")
        with self._transport.request(path, body) as response:
            yield replace(response, chunks=self._watched(response))

    def _watched(self, response: Response) -> Iterator[bytes]:
        attack, _, first_altered = response.headers.get(TAMPERED_HEADER, "").partition(" ")
        read = 0
        for chunk in response.chunks:
            read += len(chunk)
            self._bytes_down += len(chunk)
            if attack and read > int(first_altered):
                self.attacks_read.add(attack)
            yield chunk
