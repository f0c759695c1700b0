"""The `Transport` over HTTP and HTTPS."""

import http.client
import io
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import urllib3
import urllib3.connection

from ota_core.errors import InvalidInput, Rejected, RejectionCode, Unavailable
from ota_core.io.streams import CHUNK_SIZE
from vehicle_client.ports import Response

_X509_V_FLAG_NO_CHECK_TIME = 0x200000


class _DeadlineReader(io.RawIOBase):
    """A socket's timeout starts anew with each byte, so alone it lets headers trickle for ever."""

    def __init__(self, raw: Any, seconds: float | None) -> None:
        self._raw = raw
        self._seconds = float("inf") if seconds is None else seconds
        self.restart()

    def restart(self) -> None:
        self._deadline = time.monotonic() + self._seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        count: int = self._raw.readinto(buffer)
        return count

    def close(self) -> None:
        self._raw.close()
        super().close()


class _Response(http.client.HTTPResponse):
    """Only a piece of the body counts as progress: headers and chunk framing do not."""

    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self._reader = _DeadlineReader(self.fp.detach(), sock.gettimeout())
        self.fp = io.BufferedReader(self._reader)

    def read1(self, n: int = -1) -> bytes:
        self._reader.restart()
        return super().read1(n)


class _HttpPool(urllib3.HTTPConnectionPool):
    class ConnectionCls(urllib3.connection.HTTPConnection):
        response_class = _Response


class _HttpsPool(urllib3.HTTPSConnectionPool):
    class ConnectionCls(urllib3.connection.HTTPSConnection):
        response_class = _Response


def dateless_tls(ca_certificate: str | None) -> ssl.SSLContext:
    """Checks chain and name, but not dates: the board's clock may say 1970, or 2099."""
    try:
        context = ssl.create_default_context(cadata=ca_certificate)
    except (ssl.SSLError, TypeError, ValueError):
        raise InvalidInput("the CA certificate cannot be read") from None
    context.verify_flags = ssl.VerifyFlags(context.verify_flags | _X509_V_FLAG_NO_CHECK_TIME)
    return context


def new_connections(tls: ssl.SSLContext | None = None) -> urllib3.PoolManager:
    connections = urllib3.PoolManager(maxsize=16, ssl_context=tls)
    connections.pool_classes_by_scheme = {"http": _HttpPool, "https": _HttpsPool}
    return connections


def check_url(url: str) -> str:
    try:
        parsed = urllib3.util.parse_url(url)
    except ValueError:
        parsed = urllib3.util.Url()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise InvalidInput(f"{url!r} is not an http:// or https:// address")
    if parsed.auth or parsed.query is not None or parsed.fragment is not None:
        raise InvalidInput("an address cannot hold a user name, a query or a fragment")
    return url.rstrip("/")


def explain(error: BaseException) -> str:
    """What went wrong at the bottom of urllib3's wrappers, as the rest of a sentence."""
    while inner := error.__cause__ or next(
        (part for part in error.args if isinstance(part, BaseException)), None
    ):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"has a certificate that is not trusted ({error.verify_message})"
    if isinstance(error, http.client.IncompleteRead):
        return "broke off its reply"
    return f"did not answer ({getattr(error, 'strerror', None) or error!s:.200})"


class HttpTransport:
    def __init__(
        self,
        connections: urllib3.PoolManager,
        base_url: str,
        headers: Mapping[str, str] | None = None,
        *,
        stall_seconds: float = 120,
        redirects: int = 0,
    ) -> None:
        self._connections = connections
        self._base_url = check_url(base_url)
        self._headers = dict(headers or {})
        self._stall_seconds = stall_seconds
        self._retries = urllib3.Retry(
            None,
            connect=False,
            read=False,
            other=0,
            redirect=redirects,
            raise_on_redirect=False,
            respect_retry_after_header=False,
        )

    @contextmanager
    def request(self, path: str, body: bytes | None = None, offset: int = 0) -> Iterator[Response]:
        headers = dict(self._headers)
        if body:
            headers["Content-Type"] = "application/json"
        if offset:
            headers["Range"] = f"bytes={offset}-"
        with self._waiting(path):
            response = self._connections.urlopen(
                "POST" if body else "GET",
                self._base_url + path,
                body=body,
                headers=headers,
                retries=self._retries,
                timeout=urllib3.Timeout(
                    connect=min(30, self._stall_seconds), read=self._stall_seconds
                ),
                preload_content=False,
                decode_content=False,  # a few compressed bytes could unpack to any size
            )
        try:
            yield Response(response.status, response.headers, self._chunks(path, response))
        finally:
            response.close()
            response.release_conn()

    def _chunks(self, path: str, response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
        while True:
            with self._waiting(path):
                chunk = response.read1(CHUNK_SIZE)
            if not chunk:
                return
            yield chunk

    @contextmanager
    def _waiting(self, path: str) -> Iterator[None]:
        try:
            yield
        except urllib3.exceptions.ReadTimeoutError as error:
            detail = f"{path}: no progress for {self._stall_seconds:g} s"
            raise Rejected(RejectionCode.TOO_SLOW, detail) from error
        except urllib3.exceptions.HTTPError as error:
            raise Unavailable(f"{self._base_url} {explain(error)}") from error
