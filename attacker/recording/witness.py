"""Noting what a real victim reads and reports, since nobody can look inside it."""

from collections.abc import Iterable, Iterator, Sequence

from attacker.api import Testimony
from ota_core.io.clock import Clock
from ota_core.uptane.messages import EcuReport


class Witness:
    def __init__(self, testimony: Testimony, clock: Clock) -> None:
        self.testimony = testimony
        self._clock = clock

    def watching(self, chunks: Iterable[bytes], offset: int) -> Iterator[bytes]:
        """An altered reply, which departs from the honest one at `offset`."""
        altered = -max(offset, 0)
        for chunk in chunks:
            if (altered := altered + len(chunk)) > 0:
                self._note_read(altered)
            yield chunk
        self._note_read(altered)  # it may differ only in its status, or by ending early

    def heard(self, reports: Sequence[EcuReport]) -> None:
        """Those of a manifest that the Director has verified and taken."""
        seen = self.testimony
        seen.manifests += 1
        rejections = [each for report in reports for each in report.rejections]
        if seen.first_read is None or seen.owes_report:
            seen.standing_codes |= {each.code for each in rejections}
            seen.owes_report = False
        if seen.first_read is None:
            return
        seen.last_report, seen.has_read_since_report = self._clock(), False
        for rejection in rejections:
            seen.rejections.setdefault(rejection.code, rejection)
        for report in reports:
            ran = seen.ran.setdefault(report.ecu, [])
            for image in (report.installed, report.fell_back_from):
                if image and image not in ran:
                    ran.append(image)

    def _note_read(self, altered: int) -> None:
        seen = self.testimony
        seen.last_read, seen.has_read_since_report = self._clock(), True
        seen.first_read = seen.first_read or seen.last_read
        seen.longest_altered_read = max(seen.longest_altered_read, altered)
