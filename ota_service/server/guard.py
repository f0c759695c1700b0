"""What every request passes first: the token check, the JSON limits, the metrics and the log.

It is one layer, since each layer costs every request.
"""

import logging
from time import perf_counter

from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ota_core.errors import RejectionCode
from ota_core.io.text import printable
from ota_service.messages.errors import ErrorReply
from ota_service.messages.limits import JsonGauge
from ota_service.monitoring.labels import about, route_label
from ota_service.monitoring.metrics import RequestMetrics
from ota_service.server.access import VEHICLE_PATHS, Access

_log = logging.getLogger(__name__)


def error_response(
    status: int, text: str, rejection: RejectionCode | None = None, ecu: str | None = None
) -> Response:
    reply = ErrorReply(error=printable(text), rejection=rejection, ecu=ecu)
    return JSONResponse(reply.model_dump(mode="json"), status)


class RequestGuard:
    def __init__(self, app: ASGIApp, access: Access, metrics: RequestMetrics) -> None:
        self._app = app
        self._access = access
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began = perf_counter()
        exchange = _Exchange(scope, receive, send)
        app = self._app if self._access.admits(scope) else self._refusal(scope)
        self._metrics.in_progress += 1
        try:
            await app(scope, exchange.receive, exchange.send)
        except Exception:  # noqa: BLE001 - the application has answered 500, if it still could
            _log.exception("request crashed", extra=about(scope))
        finally:
            self._metrics.in_progress -= 1
            status, received, sent = exchange.status, exchange.received, exchange.sent
            seconds = perf_counter() - began
            self._metrics.record(
                scope["method"], route_label(scope), status, seconds, received, sent
            )
            if _log.isEnabledFor(logging.DEBUG):
                sizes = {"received_bytes": received, "sent_bytes": sent}
                extra = about(scope, status=status, seconds=round(seconds, 6), **sizes)
                _log.debug("request", extra=extra)

    def _refusal(self, scope: Scope) -> Response:
        refusal = error_response(401, "this route needs the service's bearer token")
        refusal.headers["WWW-Authenticate"] = self._access.challenge(scope)
        return refusal


class _Exchange:
    """Watches one request and its reply go by."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope = scope
        self._receive = receive
        self._send = send
        self._gauge: JsonGauge | None = None
        self._own_body: bytes | None = None
        self.status = 500
        self.received = self.sent = 0

    async def receive(self) -> Message:
        message = await self._receive()
        if body := message.get("body"):
            if not self.received and _carries_json(self._scope):
                self._gauge = JsonGauge()
            self.received += len(body)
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

    def _stating_the_limit(self, start: Message) -> Message:
        """Starlette's own refusal is plain text, and does not say what it would take."""
        limit = self._scope[MAX_BODY_SIZE_SCOPE_KEY]
        declared = int(dict(self._scope["headers"]).get(b"content-length", 0))
        if max(declared, self.received) <= limit:
            return start  # a route's own refusal, or an upstream's
        refusal = error_response(413, f"this route takes a body of at most {limit:,} bytes")
        self._own_body = bytes(refusal.body)
        return {"type": "http.response.start", "status": 413, "headers": refusal.raw_headers}


def _carries_json(scope: Scope) -> bool:
    """Vehicles send nothing else, whatever type they declare."""
    return scope["path"].startswith(VEHICLE_PATHS) or any(
        name == b"content-type" and b"json" in value.lower() for name, value in scope["headers"]
    )
