"""The only place that a relay can reach. It is fixed when the relay starts."""

from collections.abc import Mapping

from ota_core.errors import Unavailable
from ota_core.io.http import NOT_HTTP, Connections
from ota_core.uptane.routes import is_repeatable
from ota_service.client.service import CONNECT_SECONDS, service_address
from ota_service.proxy.traffic import Reply, VehicleRequest

SILENCE_SECONDS = 60
_KEPT_HEADERS = ("Content-Type", "Content-Length", "Content-Range", "Retry-After")


class Upstream:
    """For handlers that run on threads."""

    def __init__(self, name: str, url: str) -> None:
        self._peer = f"the {name}"
        self._address = service_address(url)
        self._connections = Connections()

    def close(self) -> None:
        self._connections.close()

    def forward(self, request: VehicleRequest) -> Reply:
        response = self._connections.request(
            self._peer,
            request.method,
            self._address + request.path,
            request.headers,
            request.body or None,
            connect_seconds=CONNECT_SECONDS,
            answer_seconds=SILENCE_SECONDS,
            repeatable=is_repeatable(request.method, request.path),
        )
        if (headers := passed_on(response.status, response.headers)) is None:
            response.close()
            raise Unavailable(f"{self._peer} did not answer ({NOT_HTTP})")
        return Reply(response.status, response, headers)


def passed_on(status: int, headers: Mapping[str, str]) -> dict[str, str] | None:
    """The headers that go on to the vehicle, or None if the reply's head cannot be sent again."""
    kept = {name: headers[name].strip() for name in _KEPT_HEADERS if name in headers}
    length = kept.get("Content-Length")
    is_framed = length is None or (length.isdecimal() and "Transfer-Encoding" not in headers)
    return kept if 200 <= status < 600 and is_framed else None
