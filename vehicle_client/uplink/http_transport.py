"""The `Transport` over HTTP and HTTPS."""

import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from urllib.parse import urljoin

from ota_core.errors import InvalidInput, Rejected, RejectionCode, Unavailable
from ota_core.io.http import Connections, HttpResponse, Stalled, web_address
from ota_core.uptane.routes import is_repeatable
from vehicle_client.ports import Response

_X509_V_FLAG_NO_CHECK_TIME = 0x200000


def dateless_tls(ca_certificate: str | None) -> ssl.SSLContext:
    """Checks chain and name, but not dates: the board's clock may say 1970, or 2099."""
    try:
        context = ssl.create_default_context(cadata=ca_certificate)
    except (ssl.SSLError, TypeError, ValueError):
        raise InvalidInput("the CA certificate cannot be read") from None
    context.verify_flags = ssl.VerifyFlags(context.verify_flags | _X509_V_FLAG_NO_CHECK_TIME)
    return context


def check_url(url: str) -> str:
    if (parsed := web_address(url)) is None:
        raise InvalidInput(f"{url!r} is not an http:// or https:// address")
    if parsed.auth or parsed.query is not None or parsed.fragment is not None:
        raise InvalidInput("an address cannot hold a user name, a query or a fragment")
    return url.rstrip("/")


class HttpTransport:
    def __init__(
        self,
        connections: Connections,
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
        self._redirects = redirects
        proxy = connections.proxy_for(base_url)  # now, so that a bad setting stops no cycle midway
        self._way = f", through the proxy {proxy.scheme}://{proxy.netloc}" if proxy else ""

    @contextmanager
    def request(self, path: str, body: bytes | None = None, offset: int = 0) -> Iterator[Response]:
        with self._waiting(path):
            response = self._open(path, body, offset)
        with closing(response):
            yield Response(response.status, response.headers, self._chunks(path, response))

    def _open(self, path: str, body: bytes | None, offset: int) -> HttpResponse:
        method, headers = "POST" if body else "GET", dict(self._headers)
        if body:
            headers["Content-Type"] = "application/json"
        if offset:
            headers["Range"] = f"bytes={offset}-"
        send = partial(
            self._connections.request,
            self._base_url,
            method,
            headers=headers,
            body=body,
            connect_seconds=min(30, self._stall_seconds),
            answer_seconds=self._stall_seconds,
            repeatable=is_repeatable(method, path),
        )
        response = send(url := self._base_url + path)
        for _ in range(self._redirects):  # here, since each new address may have another proxy
            if response.redirect is None:
                break
            response.close()
            try:
                url = urljoin(url, response.redirect)
            except ValueError:
                raise Unavailable(f"{self._base_url} redirects to no valid address") from None
            response = send(url)
        return response

    def _chunks(self, path: str, response: HttpResponse) -> Iterator[bytes]:
        with self._waiting(path):
            yield from response

    @contextmanager
    def _waiting(self, path: str) -> Iterator[None]:
        try:
            yield
        except Stalled as error:
            detail = f"{path}: no progress for {self._stall_seconds:g} s{self._way}"
            raise Rejected(RejectionCode.TOO_SLOW, detail) from error
