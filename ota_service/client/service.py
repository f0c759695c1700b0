"""Calling another service's operator routes."""

import json
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import urlencode

import urllib3
from pydantic import BaseModel, ValidationError

from ota_core.errors import InvalidInput, Rejected, Unavailable
from ota_core.io.streams import CHUNK_SIZE
from ota_service.messages.errors import Conflict, ErrorReply, Forbidden, NotFound
from ota_service.messages.routes import HEALTH_PATH

_Model = TypeVar("_Model", bound=BaseModel)
_REFUSALS = {400: InvalidInput, 403: Forbidden, 404: NotFound, 409: Conflict, 413: InvalidInput}


def service_address(url: str) -> urllib3.util.Url:
    try:
        parsed = urllib3.util.parse_url(url)
    except ValueError:
        parsed = urllib3.util.Url()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.path not in (None, "/"):
        raise InvalidInput(f"{url!r} is not an address of the form http://HOST:PORT")
    return parsed


def pool_for(url: str, read_timeout: float) -> urllib3.HTTPConnectionPool:
    """Connections to one host. The pool refuses any other, and follows no redirect."""
    service_address(url)
    timeout = urllib3.Timeout(connect=5, read=read_timeout)
    return urllib3.connection_from_url(url, maxsize=40, timeout=timeout, retries=False)


@contextmanager
def reaching(name: str) -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.HTTPError as error:
        reason = error.__cause__ or error.__context__ or error
        raise Unavailable(f"the {name} did not answer ({reason})") from error


class ServiceClient:
    def __init__(self, name: str, url: str, token: str | None = None) -> None:
        self.name = name
        self.url = url
        self._pool = pool_for(url, read_timeout=600)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def close(self) -> None:
        self._pool.close()

    def check_health(self, timeout: float = 5) -> None:
        with reaching(self.name):
            self._checked(self._pool.request("GET", HEALTH_PATH, timeout=timeout))

    def send(self, method: str, path: str, message: BaseModel | None = None) -> bytes:
        body = message.model_dump_json().encode() if message else None
        return self._request(method, path, body, {"Content-Type": "application/json"})

    def ask(
        self, reply: type[_Model], method: str, path: str, message: BaseModel | None = None
    ) -> _Model:
        return reply.model_validate_json(self.send(method, path, message))

    def upload(self, path: str, chunks: Iterable[bytes], query: BaseModel | None = None) -> bytes:
        if query:
            fields = query.model_dump(mode="json", exclude_none=True)
            flat = {name: json.dumps(v) if isinstance(v, dict) else v for name, v in fields.items()}
            path += "?" + urlencode(flat, doseq=True)
        return self._request("PUT", path, chunks, {"Content-Type": "application/octet-stream"})

    def download(self, path: str) -> Generator[bytes, None, None]:
        """Yield a reply's body as it arrives. The request is made when iteration starts."""
        with reaching(self.name):
            response = self._pool.urlopen("GET", path, None, self._headers, preload_content=False)
            try:
                if response.status != 200:
                    self._checked(response)
                while chunk := response.read1(CHUNK_SIZE):
                    yield chunk
            finally:
                response.close()  # a connection that was read to its end is already in the pool
                response.release_conn()

    def _request(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None,
        headers: Mapping[str, str],
    ) -> bytes:
        with reaching(self.name):
            response = self._pool.urlopen(method, path, body, {**self._headers, **headers})
        return self._checked(response)

    def _checked(self, response: urllib3.BaseHTTPResponse) -> bytes:
        if 200 <= response.status < 300:
            return response.data
        try:
            reply = ErrorReply.model_validate_json(response.data)
        except ValidationError:
            reply = ErrorReply(error=f"HTTP status {response.status}")
        if reply.rejection:
            raise Rejected(reply.rejection, reply.error)
        if refusal := _REFUSALS.get(response.status):
            raise refusal(reply.error)
        raise Unavailable(f"the {self.name} failed: {reply.error}")
