"""Passing vehicle traffic on to one upstream, as the edge and the attacker both do."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

import urllib3
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from ota_core.streams import CHUNK_SIZE
from ota_core.uptane.layout import PUBLIC_PREFIX, VEHICLE_HEADER, MetadataName, TargetName
from ota_service.client import pool_for, reaching
from ota_service.errors import NotFound
from ota_service.ranges import range_start

# No segment starts with a dot or holds an escape, so a path cannot leave the vehicles' routes.
_SEGMENT = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,159}")
_REPLY_HEADERS = ("Content-Type", "Content-Length", "Content-Range")

TAMPERED_HEADER = "Pqota-Tampered"
"""`ATTACK-ID OFFSET`: where the attacker's reply first departs from the honest one.

An offset of -1 is the status.

It lets a simulation tell whether a victim read altered bytes. No client acts on it.
"""


@dataclass(frozen=True)
class VehicleRequest:
    method: str
    segments: tuple[str, ...]  # the path below the public prefix; the first is the program
    vehicle: str | None = None
    body: bytes = b""
    range_start: int | None = None  # the N of `Range: bytes=N-`

    @classmethod
    def parse(
        cls,
        method: str,
        path: str,
        vehicle: str | None = None,
        body: bytes = b"",
        range_header: str | None = None,
    ) -> Self:
        segments = tuple(path.removeprefix(f"{PUBLIC_PREFIX}/").split("/"))
        if not all(_SEGMENT.fullmatch(segment) for segment in segments):
            raise NotFound("no such route")
        named = vehicle if vehicle and _SEGMENT.fullmatch(vehicle) else None
        return cls(method, segments, named, body, range_start(range_header))

    @property
    def path(self) -> str:
        return "/".join((PUBLIC_PREFIX, *self.segments))

    @property
    def program(self) -> str:
        return self.segments[0]

    @property
    def image_metadata(self) -> MetadataName | None:
        is_metadata = self.segments[1:-1] == ("image", "metadata")
        return MetadataName.parse(self.segments[-1]) if is_metadata else None

    @property
    def target(self) -> TargetName | None:
        is_target = self.segments[1:-1] == ("image", "targets")
        return TargetName.parse(self.segments[-1]) if is_target else None


@dataclass(frozen=True)
class Reply:
    status: int
    chunks: Iterable[bytes]
    headers: Mapping[str, str] = field(default_factory=dict)

    def with_header(self, name: str, value: str) -> "Reply":
        return Reply(self.status, self.chunks, {**self.headers, name: value})

    def read(self) -> bytes:
        return b"".join(self.chunks)

    def to_response(self) -> Response:
        length = self.headers.get("Content-Length")
        if length is not None and int(length) <= CHUNK_SIZE:
            return Response(self.read(), self.status, self.headers)
        return StreamingResponse(self.chunks, self.status, self.headers)


class Upstream:
    """The only place that a relay can reach. It is fixed when the relay starts."""

    def __init__(self, name: str, url: str) -> None:
        self._name = name
        self._pool = pool_for(url, read_timeout=60)

    def close(self) -> None:
        self._pool.close()

    def forward(self, request: VehicleRequest) -> Reply:
        headers = {VEHICLE_HEADER: request.vehicle} if request.vehicle else {}
        if request.body:
            headers["Content-Type"] = "application/json"
        if request.range_start is not None:
            headers["Range"] = f"bytes={request.range_start}-"
        with reaching(self._name):
            response = self._pool.urlopen(
                request.method, request.path, request.body or None, headers, preload_content=False
            )
        kept = {name: response.headers[name] for name in _REPLY_HEADERS if name in response.headers}
        return Reply(response.status, self._body(response), kept)

    def _body(self, response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
        try:
            with reaching(self._name):
                yield from response.stream(CHUNK_SIZE)
        finally:
            response.close()  # a connection that was read to its end is already back in the pool


def add_relay_route(app: FastAPI, handle: Callable[[VehicleRequest], Reply]) -> None:
    @app.api_route(PUBLIC_PREFIX + "/{path:path}", methods=["GET", "POST"], include_in_schema=False)
    async def relay(request: Request) -> Response:
        asked = VehicleRequest.parse(
            request.method,
            request.scope["path"],
            request.headers.get(VEHICLE_HEADER),
            await request.body(),
            request.headers.get("Range"),
        )
        return await run_in_threadpool(lambda: handle(asked).to_response())
