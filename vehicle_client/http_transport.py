"""The `Transport` over HTTP."""

from collections.abc import Iterator
from contextlib import contextmanager

import urllib3

from ota_core.errors import Unavailable
from ota_core.streams import CHUNK_SIZE
from ota_core.uptane.layout import VEHICLE_HEADER
from vehicle_client.ports import Response


class HttpTransport:
    def __init__(self, connections: urllib3.HTTPConnectionPool, vehicle: str) -> None:
        self._connections = connections
        self._headers = {VEHICLE_HEADER: vehicle}

    @contextmanager
    def request(self, path: str, body: bytes | None = None) -> Iterator[Response]:
        headers = self._headers | ({"Content-Type": "application/json"} if body else {})
        with self._reaching():
            response = self._connections.urlopen(
                "POST" if body else "GET",
                path,
                body,
                headers,
                retries=False,
                preload_content=False,
                decode_content=False,  # a few compressed bytes could unpack to any size
            )
        try:
            yield Response(response.status, response.headers, self._chunks(response))
        finally:
            response.close()
            response.release_conn()

    def _chunks(self, response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
        with self._reaching():
            while chunk := response.read1(CHUNK_SIZE):
                yield chunk

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except urllib3.exceptions.HTTPError as error:
            raise Unavailable(f"the update server did not answer ({error})") from error
