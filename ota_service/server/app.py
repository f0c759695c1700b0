"""The application that every service starts from: access, errors, limits and monitoring."""

import logging
from importlib.metadata import version
from typing import Any

import anyio.to_thread
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from ota_core.config.fields import first_problem
from ota_core.errors import InvalidInput, Rejected, Unavailable
from ota_service.messages.errors import Conflict, Forbidden, NotFound
from ota_service.messages.limits import MAX_JSON_BYTES
from ota_service.messages.routes import HEALTH_PATH, METRICS_PATH
from ota_service.monitoring.labels import about
from ota_service.monitoring.metrics import RequestMetrics
from ota_service.monitoring.readiness import Checks, Prober, Readiness
from ota_service.server.access import VEHICLE_PATHS, Access
from ota_service.server.api_docs import PAGE_POLICY, describe_guards, docs_page
from ota_service.server.guard import RequestGuard, error_response
from ota_service.server.pacing import INNER_REQUESTS_PER_SECOND, Pacer

READY_PATH = "/readyz"
_MONITORING_PATHS = (READY_PATH, METRICS_PATH, "/docs", "/openapi.json")

_log = logging.getLogger(__name__)
# Most specific first.
_STATUSES: dict[type[Exception], int] = {
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    InvalidInput: 400,
    ClientDisconnect: 400,
    Unavailable: 503,
    OSError: 503,
}


class ServiceApp(FastAPI):
    def __init__(self, title: str, access: Access, pacer: Pacer) -> None:
        super().__init__(
            title=title,
            version=version("pqota"),
            max_body_size=MAX_JSON_BYTES,
            openapi_url=None,  # with it come pages that load scripts from the internet
            redirect_slashes=False,
            telemetry={"tracing": False, "metrics": False, "logs": False},
        )
        self._access = access
        self.registry = CollectorRegistry()
        """What `/metrics` shows. A service registers its own metrics here."""
        self._metrics = RequestMetrics(self.registry)
        self._pacer = pacer

    def build_middleware_stack(self) -> ASGIApp:
        inner = super().build_middleware_stack()
        return RequestGuard(inner, self._access, self._metrics, self._pacer)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        describe_guards(document, self._access)
        return document


def new_app(
    title: str,
    token: str | None,
    *,
    readiness: Checks | None = None,
    unguarded_monitoring: bool = False,
    requests_per_second: int = INNER_REQUESTS_PER_SECOND,
) -> ServiceApp:
    """Health and the vehicles' routes are open. So is readiness, if there is a token.

    All else needs the token, and without one it cannot be reached. `unguarded_monitoring` opens
    readiness, metrics and docs, for a service that has no token and faces no public network.
    `requests_per_second` is what one address may send without the token.
    """
    open_paths = _MONITORING_PATHS if unguarded_monitoring else (READY_PATH,) if token else ()
    app = ServiceApp(title, Access(token, (HEALTH_PATH, *open_paths)), Pacer(requests_per_second))
    for kind in (*_STATUSES, Rejected, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _reply_to_error)
    app.add_exception_handler(Exception, _reply_to_crash)
    _add_monitoring_routes(app, Prober(readiness or {}))
    return app


def _add_monitoring_routes(app: ServiceApp, prober: Prober) -> None:
    @app.get(HEALTH_PATH)
    async def health() -> dict[str, str]:
        """Answers while the process runs."""
        return {"service": app.title}

    @app.get(READY_PATH, responses={503: {"model": Readiness}})
    async def ready(response: Response) -> Readiness:
        """Whether all that the service depends on is answering."""
        readiness = await prober.probe()
        response.status_code = 200 if readiness.ready else 503
        return readiness

    @app.get(METRICS_PATH, response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Metrics in Prometheus's text format."""
        # On a thread, since a service's own collector may ask its database.
        text = await anyio.to_thread.run_sync(generate_latest, app.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/openapi.json", include_in_schema=False)
    async def openapi() -> Response:
        return JSONResponse(app.openapi())

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        headers = {"Content-Security-Policy": PAGE_POLICY}
        return HTMLResponse(docs_page(app.openapi()), headers=headers)


async def _reply_to_error(request: Request, error: Exception) -> Response:
    if isinstance(error, Rejected):
        extra = about(request.scope, rejection=error.code, reason=error.detail)
        _log.warning("request rejected", extra=extra)
        return error_response(422, error.detail, error.code, error.ecu)
    if isinstance(error, RequestValidationError):
        return error_response(400, first_problem(error))
    if isinstance(error, HTTPException):
        response = error_response(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    if status >= 500:
        _log.error("request failed", extra=about(request.scope, reason=error))
        if request.scope["path"].startswith(VEHICLE_PATHS):
            return error_response(status, _for_anyone(error))
    return error_response(status, str(error))


def _for_anyone(error: Exception) -> str:
    """What failed, without the paths and hosts that a message gives in brackets."""
    if isinstance(error, OSError):
        return error.strerror or "a file or a connection failed"
    return str(error).partition(" (")[0]


async def _reply_to_crash(request: Request, error: Exception) -> Response:
    return error_response(500, "an internal error; the service's log has the details")
