"""The application that every service starts from: access, error replies, limits and health."""

import hmac
import logging
from collections.abc import Iterator
from importlib.metadata import version

import anyio.from_thread
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from ota_core.errors import InvalidInput, Rejected, Unavailable
from ota_core.fields import first_problem, printable
from ota_core.uptane.layout import PUBLIC_PREFIX
from ota_service.errors import Conflict, ErrorReply, Forbidden, NotFound

HEALTH_PATH = "/healthz"
MAX_JSON_BYTES = 16 * 1024 * 1024
MAX_IMAGE_BYTES = 2 * 1024**3
MAX_PACKAGE_BYTES = MAX_IMAGE_BYTES + 1024**2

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


def new_app(title: str, token: str | None) -> FastAPI:
    """Without a token, only the health check and the vehicles' routes can be reached."""
    app = FastAPI(
        title=title,
        version=version("pqota"),
        max_body_size=MAX_JSON_BYTES,
        docs_url=None,  # these pages load scripts from the internet
        redoc_url=None,
        redirect_slashes=False,
    )
    app.add_middleware(_TokenGuard, token=token)
    for kind in (*_STATUSES, Rejected, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _reply_to_error)

    @app.get(HEALTH_PATH)
    async def health() -> dict[str, str]:
        return {"service": title}

    return app


def body_chunks(request: Request) -> Iterator[bytes]:
    """Stream a request's body into a synchronous route."""
    stream = request.stream()

    async def next_chunk() -> bytes | None:
        return await anext(stream, None)

    while (chunk := anyio.from_thread.run(next_chunk)) is not None:
        yield chunk


class _TokenGuard:
    """Refuses by default and before the body is read, so that a new route cannot be left open."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._expected = f"Bearer {token}".encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or self._admits(scope):
            await self._app(scope, receive, send)
            return
        refusal = _error(401, ErrorReply(error="this route needs the service's bearer token"))
        refusal.headers["WWW-Authenticate"] = "Bearer"
        await refusal(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        if scope["path"] == HEALTH_PATH or scope["path"].startswith(f"{PUBLIC_PREFIX}/"):
            return True
        offered = Headers(scope=scope).get("authorization", "").encode()
        return self._expected is not None and hmac.compare_digest(offered, self._expected)


async def _reply_to_error(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, Rejected):
        _log.warning("refused %s: %s", printable(request.url.path), printable(str(error)))
        return _error(422, ErrorReply(error=printable(error.detail), rejection=error.code))
    if isinstance(error, RequestValidationError):
        return _error(400, ErrorReply(error=printable(first_problem(error))))
    if isinstance(error, HTTPException):
        return _error(error.status_code, ErrorReply(error=error.detail))
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    if status >= 500:
        _log.error("failed %s: %s", printable(request.url.path), printable(str(error)))
    return _error(status, ErrorReply(error=printable(str(error))))


def _error(status: int, reply: ErrorReply) -> JSONResponse:
    return JSONResponse(reply.model_dump(mode="json"), status)
