"""What the log and the metrics say of a request."""

from starlette.types import Scope

from ota_core.uptane.layout import VEHICLE_HEADER

ROUTE_LABEL = "pqota.route"
"""The scope key under which a catch-all route may give a finer template, from a fixed set."""


_VEHICLE_HEADER = VEHICLE_HEADER.lower().encode()


def about(scope: Scope, **more: object) -> dict[str, object]:
    """A log record's `extra` for a request."""
    fields = {"method": scope["method"], "path": scope["path"], "route": route_label(scope), **more}
    if vehicle := dict(scope["headers"]).get(_VEHICLE_HEADER):
        fields["vehicle"] = vehicle[:80].decode("latin-1")
    return {"fields": fields}


def route_label(scope: Scope) -> str:
    return str(scope.get(ROUTE_LABEL) or getattr(scope.get("route"), "path_format", "none"))
