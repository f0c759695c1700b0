"""The Primary's requests to the repositories. Byte limits and the speed floor sit here, once."""

from collections.abc import Generator, Iterator, Sequence

from ota_core.errors import Rejected, RejectionCode, Unavailable
from ota_core.fields import printable
from ota_core.streams import ChunkReader
from ota_core.uptane.layout import MetadataName, Repository, Role, Routes, TargetName
from ota_core.uptane.messages import TimeRequest
from ota_core.uptane.metadata import SIZE_CAPS
from vehicle_client.ports import Response, Stopwatch, Transport

_GRACE_SECONDS = 30
_MIN_BYTES_PER_SECOND = 512


class Uplink:
    def __init__(self, routes: Routes, transport: Transport, stopwatch: Stopwatch) -> None:
        self._routes = routes
        self._transport = transport
        self._stopwatch = stopwatch

    def metadata(self, repository: Repository, name: MetadataName, limit: int) -> bytes | None:
        """A `Fetch`."""
        path = self._routes.metadata(repository, name)
        with self._transport.request(path) as response:
            if response.status == 404:
                _excerpt(response)  # read to its end, so that the connection can be used again
                return None
            return ChunkReader(self._body(path, response)).read(limit)

    def package(self, name: TargetName) -> Generator[bytes, None, None]:
        """Unlimited: the caller stops reading at the listed length."""
        path = self._routes.target(name)
        with self._transport.request(path) as response:
            yield from self._body(path, response)

    def time(self, nonces: Sequence[str]) -> bytes:
        request = TimeRequest(nonces=list(nonces)).model_dump_json().encode()
        return self._post(self._routes.time, request, SIZE_CAPS[Role.TIME])

    def send_manifest(self, manifest: bytes) -> None:
        self._post(self._routes.manifest, manifest, reply_limit=1024)

    def _post(self, path: str, body: bytes, reply_limit: int) -> bytes:
        with self._transport.request(path, body) as response:
            reply = ChunkReader(self._body(path, response)).read(reply_limit + 1)
        if len(reply) > reply_limit:
            detail = f"the reply to {path} goes on past {reply_limit:,} bytes"
            raise Rejected(RejectionCode.TOO_LARGE, detail)
        return reply

    def _body(self, path: str, response: Response) -> Iterator[bytes]:
        if not 200 <= response.status < 300:
            raise Unavailable(f"HTTP status {response.status} for {path}: {_excerpt(response)}")
        started, received = self._stopwatch(), 0
        for chunk in response.chunks:
            received += len(chunk)
            elapsed = self._stopwatch() - started
            if received < (elapsed - _GRACE_SECONDS) * _MIN_BYTES_PER_SECOND:
                detail = f"{path}: {received:,} bytes in {elapsed:.0f} s"
                raise Rejected(RejectionCode.TOO_SLOW, detail)
            yield chunk


def _excerpt(response: Response) -> str:
    """The start of an error reply. One piece only: a hostile server may trickle the rest."""
    return printable(next(response.chunks, b"")[:300].decode(errors="replace"))
