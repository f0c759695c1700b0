"""The only place that a relay can reach. It is fixed when the relay starts."""

import threading
from collections import deque
from contextlib import suppress
from typing import Generic, Self, TypeVar

from ota_core.errors import Unavailable
from ota_core.uptane.layout import VEHICLE_HEADER
from ota_service.proxy.connections import AsyncConnection, Connection, Endpoint
from ota_service.proxy.traffic import AsyncReply, Reply, VehicleRequest

_MAX_IDLE = 256
_Connection = TypeVar("_Connection", Connection, AsyncConnection)


class _Pool(Generic[_Connection]):
    """Never makes a request wait: without an idle connection, the caller opens one."""

    def __init__(self, name: str, url: str) -> None:
        self._name = name
        self._closed = False
        self._idle: deque[_Connection] = deque()
        self.endpoint = Endpoint.parse(url)

    def take(self) -> _Connection | None:
        with suppress(IndexError):
            while not (connection := self._idle.pop()).is_usable():
                connection.close()
            return connection
        return None

    def release(self, connection: _Connection) -> None:
        if connection.reply.reusable and len(self._idle) < _MAX_IDLE and not self._closed:
            self._idle.append(connection)
        else:
            connection.close()

    def close(self) -> None:
        self._closed = True
        while connection := self.take():
            connection.close()

    def encode(self, request: VehicleRequest) -> bytes:
        headers = {VEHICLE_HEADER: request.vehicle} if request.vehicle else {}
        if request.body:
            headers["Content-Type"] = "application/json"
        if request.range_start is not None:
            headers["Range"] = f"bytes={request.range_start}-"
        elif request.closed_range:
            headers["Range"] = str(request.closed_range)
        return self.endpoint.encode(request.method, request.path, headers, request.body)

    def failure(self, error: OSError) -> Unavailable:
        return Unavailable(f"the {self._name} did not answer ({error})")


class Upstream:
    """For handlers that run on threads."""

    def __init__(self, name: str, url: str) -> None:
        self._pool: _Pool[Connection] = _Pool(name, url)

    def close(self) -> None:
        self._pool.close()

    def forward(self, request: VehicleRequest) -> Reply:
        message = self._pool.encode(request)
        connection = self._pool.take()
        try:
            connection = connection or Connection(self._pool.endpoint)
            connection.ask(message)
        except OSError as error:
            if connection:
                connection.close()
            raise self._pool.failure(error) from error
        reply = connection.reply
        return Reply(reply.status, UpstreamBody(self._pool, connection), reply.headers)


class UpstreamBody:
    """Yields each piece as it arrives. A body that is dropped unread frees its connection."""

    def __init__(self, pool: _Pool[Connection], connection: Connection) -> None:
        self._pool = pool
        self._connection: Connection | None = connection
        self._releasing = threading.Lock()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        if (connection := self._connection) is None:
            raise StopIteration
        try:
            chunk = connection.read()
        except OSError as error:
            self.close()
            raise self._pool.failure(error) from error
        if connection.reply.complete:
            self.close()
        if not chunk:
            raise StopIteration
        return chunk

    def interrupt(self) -> None:
        """From any thread: make a read that is waiting fail now."""
        with self._releasing:
            if self._connection:
                self._connection.interrupt()

    def close(self) -> None:
        with self._releasing:
            if connection := self._connection:
                self._connection = None
                self._pool.release(connection)

    __del__ = close


class AsyncUpstream:
    """For handlers that run on the event loop, where waiting costs no thread."""

    def __init__(self, name: str, url: str) -> None:
        self._pool: _Pool[AsyncConnection] = _Pool(name, url)

    async def aclose(self) -> None:
        self._pool.close()

    async def forward(self, request: VehicleRequest) -> AsyncReply:
        message = self._pool.encode(request)
        connection = self._pool.take()
        try:
            connection = connection or await AsyncConnection.open(self._pool.endpoint)
            await connection.ask(message)
            reply = connection.reply
            # A stated length promises a body, and a small reply is cheaper to send in one go.
            at_hand = reply.pieces or "Content-Length" in reply.headers
            first = await connection.read() if at_hand else b""
        except BaseException as error:
            if connection:
                connection.close()
            if isinstance(error, OSError):
                raise self._pool.failure(error) from error
            raise
        if not reply.complete:
            return AsyncReply(reply.status, reply.headers, first, _Rest(self._pool, connection))
        self._pool.release(connection)
        return AsyncReply(reply.status, reply.headers, first)


class _Rest:
    def __init__(self, pool: _Pool[AsyncConnection], connection: AsyncConnection) -> None:
        self._pool = pool
        self._connection: AsyncConnection | None = connection

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        try:
            if self._connection and (chunk := await self._connection.read()):
                return chunk
        except OSError as error:
            raise self._pool.failure(error) from error
        raise StopAsyncIteration

    async def aclose(self) -> None:
        if connection := self._connection:
            self._connection = None
            self._pool.release(connection)
