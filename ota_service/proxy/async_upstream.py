"""An `Upstream` for handlers that run on the event loop, where waiting costs no thread."""

import asyncio
import io
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import ClassVar
from weakref import WeakSet

import aiohttp
from aiohttp import http_exceptions
from aiohttp.connector import Connection

from ota_core.errors import Unavailable
from ota_core.io import http
from ota_core.uptane.routes import is_repeatable
from ota_service.client.service import CONNECT_SECONDS, service_address
from ota_service.proxy.traffic import AsyncReply, VehicleRequest
from ota_service.proxy.upstream import SILENCE_SECONDS, passed_on

_REASONS: http.Reasons = {  # most specific first
    http.StaleConnection: http.CLOSED,
    http_exceptions.PayloadEncodingError: http.CUT_SHORT,
    http_exceptions.LineTooLong: http.ENDLESS_HEADERS,
    http_exceptions.HttpProcessingError: http.NOT_HTTP,
    TimeoutError: "timed out",
    asyncio.CancelledError: "timed out",  # which is how asyncio times out
}


class AsyncUpstream:
    def __init__(self, name: str, url: str) -> None:
        self._peer = f"the {name}"
        self._address = service_address(url)
        self._session: aiohttp.ClientSession | None = None  # it needs a running loop

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    async def forward(self, request: VehicleRequest) -> AsyncReply:
        with _reaching(self._peer):
            try:
                response = await self._send(request)
            except http.StaleConnection:
                if not is_repeatable(request.method, request.path):
                    raise
                response = await self._send(request)
            try:
                if (headers := passed_on(response.status, response.headers)) is None:
                    raise ConnectionError(http.NOT_HTTP)
                # A stated length promises a body, and a small reply is cheaper to send in one go.
                first = await response.content.readany() if "Content-Length" in headers else b""
            except BaseException:
                response.close()
                raise
        if response.content.at_eof():
            return AsyncReply(response.status, headers, first)
        rest = _rest(self._peer, response)
        # A connection that was read to its end is back in its pool before `close` is called.
        return AsyncReply(response.status, headers, first, rest, response.close)

    async def _send(self, request: VehicleRequest) -> aiohttp.ClientResponse:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, use_dns_cache=False),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS),
            headers={"Accept-Encoding": "identity"},
            auto_decompress=False,
            cookie_jar=aiohttp.DummyCookieJar(),
            response_class=_AwaitedResponse,
        )
        async with asyncio.timeout(SILENCE_SECONDS):  # for the whole head, however it trickles
            return await self._session.request(
                request.method,
                self._address + request.path,
                headers=request.headers,
                data=io.BytesIO(request.body) if request.body else None,
                allow_redirects=False,
            )


class _AwaitedResponse(aiohttp.ClientResponse):
    """Tells a stale connection from a failed one. aiohttp would repeat by the method alone."""

    _used: ClassVar[WeakSet[object]] = WeakSet()

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        is_reused = connection.protocol in self._used
        self._used.add(connection.protocol)
        try:
            return await super().start(connection)
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError):
            raise (http.StaleConnection() if is_reused else ConnectionError(http.CLOSED)) from None


async def _rest(peer: str, response: aiohttp.ClientResponse) -> AsyncGenerator[bytes, None]:
    with _reaching(peer):
        async for chunk in response.content.iter_any():
            yield chunk


@contextmanager
def _reaching(peer: str) -> Iterator[None]:
    try:
        yield
    except (
        aiohttp.ClientError,
        OSError,
        http.StaleConnection,
        http_exceptions.HttpProcessingError,
    ) as error:
        raise Unavailable(f"{peer} {http.explain(error, _REASONS)}") from error
