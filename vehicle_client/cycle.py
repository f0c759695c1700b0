"""One update cycle: how it ends, and what it came to."""

from collections.abc import Callable

from pydantic import BaseModel

from ota_core.errors import Rejected, Unavailable
from ota_core.image import Image
from ota_core.uptane.messages import Rejection
from vehicle_client.ecu import Ecu
from vehicle_client.members import RejectedBySecondary


class CycleResult(BaseModel):
    installed: dict[str, Image] = {}  # by ECU id
    unhealthy: list[str] = []  # ECUs whose new image failed its health check
    rejection: Rejection | None = None
    failure: str | None = None  # the transport's, which is no verdict on any data

    @property
    def has_news(self) -> bool:
        return bool(self.installed or self.unhealthy or self.rejection)


def run_cycle(
    primary: Ecu, attempt: Callable[[CycleResult], None], report: Callable[[], object]
) -> CycleResult:
    """5.4.3: a rejection skips straight to the report, which also follows an installation."""
    result = CycleResult()
    try:
        try:
            attempt(result)
        except Rejected as rejected:
            result.rejection = Rejection.of(rejected)
            if not isinstance(rejected, RejectedBySecondary):
                primary.note_rejection(rejected)
        if result.has_news:
            report()
    except (Unavailable, Rejected) as failure:
        result.failure = str(failure)
    return result
