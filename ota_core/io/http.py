"""The blocking HTTP client, which the agent and the services share. No trust code imports it.

It follows no redirect, keeps no cookie, and unpacks nothing: a few compressed bytes could become
any size.
"""

import http.client
import io
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, ClassVar
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass
from weakref import WeakSet

import urllib3
import urllib3.connection
from urllib3.util import Url

from ota_core.errors import InvalidInput, Unavailable
from ota_core.io.streams import CHUNK_SIZE

_MAX_IDLE = 256  # for each host. No request waits: with none idle, it opens another
_SCHEMES = ("http", "https")

Reasons = Mapping[type[BaseException], str]
CLOSED = "it closed the connection"
CUT_SHORT = "it broke off its reply"
ENDLESS_HEADERS = "its reply's headers do not end"
NOT_HTTP = "its reply is not valid HTTP"


class Stalled(Unavailable):
    """The peer took the connection, and then made no progress."""


class StaleConnection(Exception):
    """The peer closed a kept-alive connection instead of answering on it."""


_REASONS: Reasons = {  # most specific first
    StaleConnection: CLOSED,
    http.client.RemoteDisconnected: CLOSED,
    http.client.IncompleteRead: CUT_SHORT,
    http.client.LineTooLong: ENDLESS_HEADERS,
    http.client.HTTPException: NOT_HTTP,
}


def explain(error: BaseException, reasons: Reasons = _REASONS) -> str:
    """What went wrong at the bottom of a library's wrappers, as the rest of a sentence."""
    while inner := error.__cause__ or next(
        (part for part in error.args if isinstance(part, BaseException)), None
    ):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"has a certificate that is not trusted ({error.verify_message})"
    known = (reason for kind, reason in reasons.items() if isinstance(error, kind))
    return f"did not answer ({next(known, getattr(error, 'strerror', None) or error)!s:.200})"


@contextmanager
def reaching(peer: str) -> Iterator[None]:
    try:
        yield
    except (urllib3.exceptions.HTTPError, StaleConnection) as error:
        stalled = isinstance(error, urllib3.exceptions.ReadTimeoutError)
        raise (Stalled if stalled else Unavailable)(f"{peer} {explain(error)}") from error


def web_address(url: str) -> Url | None:
    with suppress(ValueError):
        if (address := urllib3.util.parse_url(url)).scheme in _SCHEMES and address.host:
            return address
    return None


class HttpResponse(Iterator[bytes]):
    """Iterating yields each piece of the body as it arrives."""

    def __init__(self, peer: str, raw: urllib3.BaseHTTPResponse) -> None:
        self._peer = peer
        self._raw = raw
        self.status = raw.status
        self.headers: Mapping[str, str] = raw.headers
        self.redirect = raw.get_redirect_location() or None

    def __next__(self) -> bytes:
        with reaching(self._peer):
            chunk = self._raw.read1(CHUNK_SIZE)
        if not chunk:
            raise StopIteration
        return chunk

    def read(self, limit: int | None = None) -> bytes:
        """All of it must come within the time that the request allowed for an answer."""
        with reaching(self._peer):
            return self._raw.read(limit)

    def interrupt(self) -> None:
        """From any thread: end a read that is waiting."""
        with suppress(ValueError, RuntimeError, OSError):  # the reply has ended already
            self._raw.shutdown()

    def close(self) -> None:
        self._raw.close()  # a connection that was read to its end is already back in its pool
        self._raw.release_conn()


class Connections(AbstractContextManager["Connections"]):
    """Kept-alive connections. `through_proxy` heeds `https_proxy`, `http_proxy` and `no_proxy`.

    `tls` may be a function, for a context that is slow to make and may never be needed.
    """

    def __init__(
        self,
        tls: ssl.SSLContext | Callable[[], ssl.SSLContext] | None = None,
        *,
        through_proxy: bool = False,
    ) -> None:
        self._tls: Callable[[], ssl.SSLContext | None] = tls if callable(tls) else lambda: tls
        self._through_proxy = through_proxy
        self._managers: dict[tuple[Url | None, bool], urllib3.PoolManager] = {}

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for manager in self._managers.values():
            manager.clear()

    def proxy_for(self, url: str) -> Url | None:
        if not (self._through_proxy and (address := web_address(url))):
            return None
        setting = getproxies().get(str(address.scheme))
        names = (str(address.netloc), str(address.host).strip("[]"))  # `no_proxy` has bare IPv6
        if not setting or any(map(proxy_bypass, names)):
            return None
        proxy = web_address(setting if "://" in setting else f"http://{setting}")
        if proxy is None or proxy.request_uri != "/" or proxy.fragment is not None:
            raise InvalidInput(  # without the setting itself, which may hold a password
                f"{address.scheme}_proxy must have the form http://[USER:PASSWORD@]HOST:PORT, or "
                "the same with https://; no other kind of proxy is supported"
            )
        return proxy

    def request(
        self,
        peer: str,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | Iterable[bytes] | None = None,
        *,
        connect_seconds: float,
        answer_seconds: float,
        repeatable: bool = False,
    ) -> HttpResponse:
        """`peer` is whom an error names. `answer_seconds` is for the head, and for each piece.

        A `repeatable` request is sent once more if a kept-alive connection turns out to be closed.
        """
        if proxy := self.proxy_for(url):
            peer += f", through the proxy {proxy.scheme}://{proxy.netloc},"
        send = partial(
            self._manager(proxy, is_plain=url.startswith("http://")).urlopen,
            method,
            url,
            headers=headers,
            body=body,
            timeout=urllib3.Timeout(connect=connect_seconds, read=answer_seconds),
            retries=False,
            redirect=False,
            preload_content=False,
            decode_content=False,
        )
        with reaching(peer):
            try:
                response = HttpResponse(peer, send())
            except StaleConnection:
                if not repeatable:
                    raise
                response = HttpResponse(peer, send())
        if proxy and response.status == 407:
            response.close()
            raise Unavailable(f"{peer} did not answer (407 Proxy Authentication Required)")
        return response

    def _manager(self, proxy: Url | None, *, is_plain: bool) -> urllib3.PoolManager:
        if (proxy, is_plain) not in self._managers:
            kind = partial(self._proxy_manager, proxy) if proxy else urllib3.PoolManager
            manager = kind(maxsize=_MAX_IDLE, ssl_context=None if is_plain else self._tls())
            manager.pool_classes_by_scheme = {"http": _HttpPool, "https": _HttpsPool}
            self._managers[proxy, is_plain] = manager
        return self._managers[proxy, is_plain]

    def _proxy_manager(self, proxy: Url, **options: Any) -> urllib3.PoolManager:
        # A proxy's own certificate is checked by the same rules, against the system's authorities.
        tls = ssl.create_default_context() if proxy.scheme == "https" else None
        if tls and (own := self._tls()):
            tls.verify_flags = own.verify_flags
        credentials = proxy.auth and unquote(proxy.auth, "latin-1")
        return urllib3.ProxyManager(
            f"{proxy.scheme}://{proxy.netloc}",
            proxy_headers=urllib3.make_headers(proxy_basic_auth=credentials),
            proxy_ssl_context=tls,
            **options,
        )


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
            raise TimeoutError("timed out")
        count: int = self._raw.readinto(buffer)
        return count

    def close(self) -> None:
        self._raw.close()
        super().close()


class _WatchedResponse(http.client.HTTPResponse):
    """Only a piece of the body counts as progress: headers and chunk framing do not."""

    _used: ClassVar[WeakSet[socket.socket]] = WeakSet()

    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self._socket = sock
        self._reader = _DeadlineReader(self.fp.detach(), sock.gettimeout())
        self.fp = io.BufferedReader(self._reader)

    def begin(self) -> None:
        if self._socket in self._used and not self._has_begun():
            raise StaleConnection
        self._used.add(self._socket)
        super().begin()

    def _read_status(self) -> tuple[str, int, str]:
        """Of the interim replies, `http.client` would pass over 100 alone."""
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if 102 <= status < 200 else status, reason

    def read1(self, n: int = -1) -> bytes:
        self._reader.restart()
        return super().read1(n)

    def _has_begun(self) -> bool:
        with suppress(ConnectionError, ssl.SSLEOFError):
            return bool(self.fp.peek(1))
        return False


class _HttpPool(urllib3.HTTPConnectionPool):
    class ConnectionCls(urllib3.connection.HTTPConnection):
        response_class = _WatchedResponse


class _HttpsPool(urllib3.HTTPSConnectionPool):
    class ConnectionCls(urllib3.connection.HTTPSConnection):
        response_class = _WatchedResponse

        def request(self, *args: Any, **kwargs: Any) -> None:
            # TLS's word for a broken pipe, after which urllib3 goes on to look for a reply.
            with suppress(ssl.SSLEOFError):
                super().request(*args, **kwargs)
