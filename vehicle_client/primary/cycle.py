"""One update cycle: how it ends, and what it came to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from ota_core.errors import Rejected, Unavailable
from ota_core.package.image import Image
from ota_core.uptane.messages import Rejection
from vehicle_client.ecu.checks import Ecu
from vehicle_client.primary.ecu_handles import RejectedBySecondary


class EcuRejection(Rejection):
    by: str  # the ECU's id


class CycleResult(BaseModel):
    installed: dict[str, Image] = {}  # by ECU id
    fell_back: dict[str, Image] = {}
    silent: list[str] = []
    refused: dict[str, str] = {}  # by ECU id: the code that the Director gave its report, unsigned
    waiting: str | None = None  # why an update is held up
    stale: str | None = None  # it has had no fresh metadata for too long
    rejection: Rejection | None = None  # the first
    rejections: list[EcuRejection] = []  # each once, in order
    earlier_rejections: list[Rejection] = []  # such as a boot's, reported in this cycle
    failure: str | None = None  # of the transport or the disk, which is no verdict on any data


class Cycle:
    def __init__(self, primary: Ecu) -> None:
        self._primary = primary
        self.result = CycleResult()

    def run(self, attempt: Callable[[], None], report_news: Callable[[], None]) -> CycleResult:
        """5.4.3: a rejection skips straight to the report."""
        try:
            with self.noting_rejection():
                attempt()
            report_news()
        except (Unavailable, Rejected, OSError) as failure:
            self.result.failure = str(failure)
        return self.result

    @property
    def has_news(self) -> bool:
        return bool(self.result.installed or self.result.fell_back or self.result.rejection)

    @contextmanager
    def noting_rejection(self) -> Iterator[None]:
        try:
            yield
        except Rejected as rejected:
            self.note(rejected)

    def note(self, rejected: Rejected) -> None:
        rejection = Rejection.of(rejected)
        self.result.rejection = self.result.rejection or rejection
        if isinstance(rejected, RejectedBySecondary):
            ecu = rejected.secondary
        else:
            ecu = self._primary.config.id
            self._primary.note_rejection(rejected)
        if (entry := EcuRejection(**dict(rejection), by=ecu)) not in self.result.rejections:
            self.result.rejections.append(entry)
