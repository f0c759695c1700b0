"""Who may reach which path. It refuses by default, so that a new route cannot be left open."""

import base64
import hmac
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.types import Scope

from ota_core.uptane.routes import PUBLIC_PREFIX

VEHICLE_PATHS = f"{PUBLIC_PREFIX}/"


class Access:
    def __init__(self, token: str | None, open_paths: Collection[str]) -> None:
        self._token = token.encode() if token else None
        self._open_paths = frozenset(open_paths)

    def is_open(self, path: str) -> bool:
        return path.startswith(VEHICLE_PATHS) or path in self._open_paths

    def admits(self, scope: Scope) -> bool:
        if self.is_open(scope["path"]):
            return True
        return self._token is not None and hmac.compare_digest(_offered(scope), self._token)

    def challenge(self, scope: Scope) -> str:
        """A browser cannot send a bearer token, but it can ask its user for a password."""
        wants_page = scope["method"] == "GET" and "text/html" in Headers(scope=scope).get(
            "accept", ""
        )
        return 'Basic realm="pqota"' if wants_page and self._token else "Bearer"


def _offered(scope: Scope) -> bytes:
    scheme, _, credentials = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials.encode("latin-1")
    # For reading alone: a browser would also attach the password to another site's form.
    if scheme.lower() == "basic" and scope["method"] == "GET":
        try:
            return base64.b64decode(credentials, validate=True).partition(b":")[2]
        except ValueError:
            return b""
    return b""
