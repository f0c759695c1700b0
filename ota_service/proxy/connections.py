"""A relay's HTTP/1.1 connections to its upstream: one kind blocks, and one awaits.

They are thin shells around httptools' parser. A general client spends more CPU on one small
request than all the rest of a relay does, and cannot serve an event loop.
"""

import asyncio
import select
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, cast

import httptools

from ota_core.io.streams import CHUNK_SIZE
from ota_service.client.service import service_address
from ota_service.messages.limits import MAX_HEAD_BYTES

CONNECT_SECONDS = 5
SILENCE_SECONDS = 60
_KEPT_HEADERS = {
    name.lower().encode(): name for name in ("Content-Type", "Content-Length", "Content-Range")
}


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    authority: str
    tls: ssl.SSLContext | None

    @classmethod
    def parse(cls, url: str) -> Self:
        address = service_address(url)
        tls = ssl.create_default_context() if address.scheme == "https" else None
        port = address.port or (443 if tls else 80)
        return cls(str(address.host).strip("[]"), port, str(address.netloc), tls)

    def encode(self, method: str, path: str, headers: Mapping[str, str], body: bytes) -> bytes:
        lines = [f"{method} {path} HTTP/1.1", f"Host: {self.authority}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        if body or method != "GET":
            lines.append(f"Content-Length: {len(body)}")
        if not all(map(str.isprintable, lines)):
            raise ValueError("a request's head cannot hold a control character")
        return "\r\n".join((*lines, "\r\n")).encode() + body


class ReplyParser:
    """Reads one connection's replies, one after another. It does no I/O."""

    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self.expect_reply()

    def expect_reply(self) -> None:
        self.status = 0  # until the head is whole
        self.headers: dict[str, str] = {}
        self.pieces: list[bytes] = []
        self.complete = self.reusable = self._chunked = False
        self._head_bytes = 0

    def feed(self, data: bytes) -> None:
        """No data means that the peer has closed the connection."""
        if not data:
            if not self.status or self._chunked or "Content-Length" in self.headers:
                raise ConnectionError("it closed the connection")
            self.complete = True
            return
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            raise ConnectionError("its reply is not valid HTTP") from None
        if not self.status:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                raise ConnectionError("its reply's headers do not end")

    def take(self) -> bytes:
        pieces, self.pieces = self.pieces, []
        return b"".join(pieces)

    def on_message_begin(self) -> None:
        if self.complete:
            self.reusable = False
            raise ConnectionError  # a second reply to one request would go to the next vehicle

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name in _KEPT_HEADERS and not self.status:
            self.headers[_KEPT_HEADERS[name]] = value.decode("latin-1").strip()
        elif name == b"transfer-encoding":
            self._chunked = True

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) > 599:
            raise ConnectionError
        self.status = status if status >= 200 else 0

    def on_body(self, piece: bytes) -> None:
        self.pieces.append(piece)

    def on_message_complete(self) -> None:
        self.complete = bool(self.status)
        self.reusable = self.complete and self._parser.should_keep_alive()


class Connection:
    """Every failure is an `OSError`."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.reply = ReplyParser()
        self._socket = socket.create_connection((endpoint.host, endpoint.port), CONNECT_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if endpoint.tls:
            self._socket = endpoint.tls.wrap_socket(self._socket, server_hostname=endpoint.host)
        self._socket.settimeout(SILENCE_SECONDS)
        self._activity = select.poll()
        self._activity.register(self._socket, select.POLLIN)

    def is_usable(self) -> bool:
        """An idle connection has something to read only if its peer has gone."""
        return not self._activity.poll(0)

    def ask(self, request: bytes) -> None:
        self.reply.expect_reply()
        self._socket.sendall(request)
        while not self.reply.status:
            self.reply.feed(self._socket.recv(CHUNK_SIZE))

    def read(self) -> bytes:
        """As much of the body as has come; nothing at its end."""
        while not (self.reply.pieces or self.reply.complete):
            self.reply.feed(self._socket.recv(CHUNK_SIZE))
        return self.reply.take()

    def interrupt(self) -> None:
        """Wake another thread that waits in `read`."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()


class AsyncConnection(asyncio.Protocol):
    """Every failure is an `OSError`."""

    _transport: asyncio.Transport

    def __init__(self) -> None:
        self.reply = ReplyParser()
        self._loop = asyncio.get_running_loop()
        self._news: asyncio.Future[None] | None = None
        self._failure: Exception | None = None
        self._unread = 0

    @classmethod
    async def open(cls, endpoint: Endpoint) -> Self:
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                opened = loop.create_connection(cls, endpoint.host, endpoint.port, ssl=endpoint.tls)
                return (await opened)[1]
        except TimeoutError:
            raise TimeoutError("timed out") from None

    def is_usable(self) -> bool:
        return not self._transport.is_closing()

    async def ask(self, request: bytes) -> None:
        self.reply.expect_reply()
        self._unread = 0
        self._transport.write(request)
        while not self.reply.status:
            await self._wait()

    async def read(self) -> bytes:
        """As much of the body as has come; nothing at its end."""
        while not (self.reply.pieces or self.reply.complete):
            await self._wait()
        self._unread = 0
        self._transport.resume_reading()
        return self.reply.take()

    def close(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        try:
            self.reply.feed(data)
        except OSError as error:
            self._fail(error)
        self._unread += len(data)
        if self._unread > CHUNK_SIZE and not self.reply.complete:
            self._transport.pause_reading()  # a slow vehicle slows its upstream, not our memory
        self._wake()

    def connection_lost(self, error: Exception | None) -> None:
        if error:
            self._fail(error)
        elif not (self.reply.complete or self._failure):
            self.data_received(b"")

    async def _wait(self) -> None:
        if self._failure:
            raise self._failure
        self._news = self._loop.create_future()
        alarm = self._loop.call_later(SILENCE_SECONDS, self._time_out)
        try:
            await self._news
        finally:
            alarm.cancel()

    def _time_out(self) -> None:
        self._fail(TimeoutError("timed out"))

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self.close()
        self._wake()

    def _wake(self) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)
