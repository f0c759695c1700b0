"""The link to a Secondary in another process or on another board: one POST for each operation.

The key only keeps strangers on the vehicle's network out. A Secondary verifies all that it is sent.
"""

import hmac
import logging
import socket
import socketserver
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from typing import Any

from ota_core.errors import Rejected, Unavailable
from ota_core.io.http import Connections
from ota_core.io.streams import CHUNK_SIZE
from ota_core.io.text import printable
from vehicle_client.link.protocol import Answer, Operation
from vehicle_client.ports import Link
from vehicle_client.uplink.requests import SpeedFloor

_log = logging.getLogger(__name__)
_PREFIX = "/v1/link/"
_MAX_ANSWER_BYTES = 1024 * 1024
_PROMPT = {Operation.IDENTITY, Operation.HELLO, Operation.REPORT, Operation.REPORTED}
_LOGGED = {
    Operation.STAGE,
    Operation.ACTIVATE,
    Operation.VERIFY,
    Operation.COMMIT,
    Operation.REVERT,
}
_OTHER_FILE = ": it was provisioned from another file; provision every ECU from the latest"
_PROMPT_SECONDS = 20
_PATIENT_SECONDS = 1800  # these write flash, or run several hooks


class HttpLink:
    def __init__(self, url: str, key: str) -> None:
        self._url = url
        self._headers = {"Authorization": f"Bearer {key}"}

    def call(self, operation: str, body: Iterable[bytes]) -> bytes:
        seconds = _PROMPT_SECONDS if operation in _PROMPT else _PATIENT_SECONDS
        # urllib3 also sends under its connect timeout, and slow flash can hold a package up.
        sending = seconds if operation == Operation.STAGE else _PROMPT_SECONDS
        with Connections() as connections:  # never through a proxy: this stays in the vehicle
            response = connections.request(
                self._url,
                "POST",
                f"{self._url}{_PREFIX}{operation}",
                self._headers,
                iter(body),
                connect_seconds=sending,
                answer_seconds=seconds,
            )
            with closing(response):
                answer = response.read(_MAX_ANSWER_BYTES)
        if response.status != 200:
            hint = _OTHER_FILE if response.status == 401 else ""
            raise Unavailable(f"{self._url} answered with HTTP status {response.status}{hint}")
        return answer


class LinkServer(socketserver.TCPServer):
    """It takes one request at a time, so that a Secondary's steps never overlap."""

    allow_reuse_address = True

    def __init__(self, address: tuple[str, int], key: str, secondary: Link) -> None:
        self.expected = f"Bearer {key}".encode()
        self.secondary = secondary
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        try:
            super().__init__(address, _Handler)
        except OSError as error:
            place = f"{address[0]} port {address[1]}"
            raise Unavailable(f"cannot listen on {place}: {error.strerror}") from None


class _Handler(BaseHTTPRequestHandler):
    server: LinkServer
    timeout = _PROMPT_SECONDS

    def do_POST(self) -> None:
        offered = self.headers.get("Authorization", "").encode()
        body = SpeedFloor(time.monotonic).watch("from the Primary", self._body())
        status, answer = 401, b""
        try:
            if hmac.compare_digest(offered, self.server.expected):
                status = 200
                operation = self.path.removeprefix(_PREFIX)
                answer = self.server.secondary.call(operation, body)
                _log_outcome(operation, Answer.model_validate_json(answer))
                deque(body, maxlen=0)  # or the Primary, still sending, would miss an early refusal
            else:
                next(body, None)
            self.send_response(status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)
        except (Unavailable, Rejected, OSError) as error:
            _log.warning("the Primary went away: %s", error)

    def _body(self) -> Iterator[bytes]:
        """HTTP's chunked coding, which the standard library's server does not read."""
        try:
            while size := int(self.rfile.readline(32), 16):
                while size > 0:
                    piece = self.rfile.read1(min(size, CHUNK_SIZE))
                    if not piece:
                        raise ValueError("cut short")
                    size -= len(piece)
                    yield piece
                self.rfile.readline(2)
            self.rfile.readline(2)
        except ValueError:
            raise Unavailable("the Primary's message was cut short") from None

    def log_message(self, *_: Any) -> None:
        pass


def _log_outcome(operation: str, answer: Answer) -> None:
    if answer.rejection:
        outcome = f"rejected: {answer.rejection.as_error()}"
    elif answer.failure:
        outcome = f"failed: {answer.failure}"
    elif operation in _LOGGED:
        outcome = answer.progress if "progress" in answer.model_fields_set else "answered"
    else:
        return
    _log.info("%s", printable(f"{operation:.40}: {outcome}"))
