"""What every request passes first: the token check, the limits, the metrics and the log.

It is one layer, since each layer costs every request.
"""

import logging
import sys
from time import perf_counter

from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ota_core.errors import RejectionCode, abridged
from ota_core.io.text import printable
from ota_core.uptane.routes import Resource
from ota_service.messages.errors import ErrorReply
from ota_service.messages.limits import MAX_JSON_VALUES, SMALL_BODIES, JsonGauge
from ota_service.monitoring.labels import about, route_label
from ota_service.monitoring.metrics import RequestMetrics
from ota_service.server.access import VEHICLE_PATHS, Access
from ota_service.server.pacing import Pacer

_NO_LIMITS_OF_ITS_OWN = sys.maxsize, MAX_JSON_VALUES
_log = logging.getLogger(__name__)


def error_response(
    status: int, text: str, rejection: RejectionCode | None = None, ecu: str | None = None
) -> Response:
    reply = ErrorReply(error=printable(abridged(text)), rejection=rejection, ecu=ecu)
    return JSONResponse(reply.model_dump(mode="json"), status)


class RequestGuard:
    def __init__(self, app: ASGIApp, access: Access, metrics: RequestMetrics, pacer: Pacer) -> None:
        self._app = app
        self._access = access
        self._metrics = metrics
        self._pacer = pacer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began = perf_counter()
        exchange = _Exchange(scope, receive, send)
        is_admitted = self._access.admits(scope)
        is_paced = not is_admitted or self._access.is_open(scope["path"])
        address, _ = scope.get("client") or ("", 0)
        if is_paced and (wait := self._pacer.admit(address)):
            app: ASGIApp = self._too_many(wait)
        else:
            app = self._app if is_admitted else self._refusal(scope)
        self._metrics.in_progress += 1
        try:
            await app(scope, exchange.receive, exchange.send)
        except Exception:  # noqa: BLE001 - the application has answered 500, if it still could
            _log.exception("request crashed", extra=about(scope))
        finally:
            self._metrics.in_progress -= 1
            if is_paced:
                self._pacer.count_body(address, exchange.received)
            status, received, sent = exchange.status, exchange.received, exchange.sent
            seconds = perf_counter() - began
            self._metrics.record(
                scope["method"], route_label(scope), status, seconds, received, sent
            )
            if _log.isEnabledFor(logging.DEBUG):
                sizes = {"received_bytes": received, "sent_bytes": sent}
                extra = about(scope, status=status, seconds=round(seconds, 6), **sizes)
                _log.debug("request", extra=extra)

    def _too_many(self, seconds: int) -> Response:
        limit = f"{self._pacer.requests_per_second:,} requests a second"
        refusal = error_response(429, f"without a token, one address may make {limit}")
        refusal.headers["Retry-After"] = str(seconds)
        return refusal

    def _refusal(self, scope: Scope) -> Response:
        refusal = error_response(401, "this route needs the service's bearer token")
        refusal.headers["WWW-Authenticate"] = self._access.challenge(scope)
        return refusal


class _Exchange:
    """Watches one request and its reply go by."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope = scope
        route = Resource.at(scope["path"]).route if scope["method"] == "POST" else None
        self._max_bytes, self._max_values = SMALL_BODIES.get(route, _NO_LIMITS_OF_ITS_OWN)
        self._receive = receive
        self._send = send
        self._gauge: JsonGauge | None = None
        self._own_body: bytes | None = None
        self.status = 500
        self.received = self.sent = 0

    async def receive(self) -> Message:
        if not self.received and self._declared > self._max_bytes:
            raise HTTPException(413)
        message = await self._receive()
        if body := message.get("body"):
            if not self.received and _carries_json(self._scope):
                self._gauge = JsonGauge(self._max_values)
            self.received += len(body)
            if self.received > self._max_bytes:
                raise HTTPException(413)
            if self._gauge:
                self._gauge.feed(body)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            if self.status == 413:
                message = self._stating_the_limit(message)
        else:
            if self._own_body:
                message = {**message, "body": self._own_body}
            self.sent += len(message.get("body", b""))
        await self._send(message)

    @property
    def _declared(self) -> int:
        return int(dict(self._scope["headers"]).get(b"content-length", 0))

    def _stating_the_limit(self, start: Message) -> Message:
        """Starlette's own refusal is plain text, and does not say what it would take."""
        limit = min(self._scope[MAX_BODY_SIZE_SCOPE_KEY], self._max_bytes)
        if max(self._declared, self.received) <= limit:
            return start  # a route's own refusal, or an upstream's
        refusal = error_response(413, f"this route takes a body of at most {limit:,} bytes")
        self._own_body = bytes(refusal.body)
        return {"type": "http.response.start", "status": 413, "headers": refusal.raw_headers}


def _carries_json(scope: Scope) -> bool:
    """Vehicles send nothing else, whatever type they declare."""
    return scope["path"].startswith(VEHICLE_PATHS) or any(
        name == b"content-type" and b"json" in value.lower() for name, value in scope["headers"]
    )
