"""Failures that only a server has, and the form in which any failure goes over HTTP."""

from pydantic import BaseModel

from ota_core.errors import InvalidInput, RejectionCode


class NotFound(InvalidInput):
    """The request names something that does not exist."""


class Forbidden(InvalidInput):
    """The caller's credentials do not cover the request."""


class Conflict(InvalidInput):
    """The request contradicts what is already stored."""


class ErrorReply(BaseModel):
    error: str
    rejection: RejectionCode | None = None
    ecu: str | None = None  # whose report was rejected
