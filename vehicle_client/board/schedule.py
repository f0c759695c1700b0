"""When to run the next cycle."""

import math
import os
import random
import select
import signal

from vehicle_client.board.settings import ServerSettings
from vehicle_client.primary.freshness import PATIENCE

_MAX_RETRY_AFTER_SECONDS = 3600


def patient_cycles(settings: ServerSettings) -> int:
    """About how many failed cycles fill a Timestamp's life, with the quick retries at first."""
    poll = max(settings.poll_seconds, 1)
    retries = max(math.log2(poll) - math.log2(settings.retry_seconds), 0)
    return math.ceil(retries + PATIENCE.total_seconds() / poll)


class Schedule:
    def __init__(self, settings: ServerSettings, chance: random.Random) -> None:
        self._settings = settings
        self._chance = chance
        self._retry_seconds = settings.retry_seconds

    def delay(self, *, unfinished: bool, retry_after: float = 0) -> float:
        """Doubles from `retry_seconds` up to `poll_seconds`. Jitter keeps a fleet out of step."""
        if unfinished:
            base = min(self._retry_seconds, self._settings.poll_seconds)
            self._retry_seconds = 2 * base
        else:
            base, self._retry_seconds = self._settings.poll_seconds, self._settings.retry_seconds
        # Nothing signs a Retry-After, so it cannot keep the vehicle away for long.
        asked = min(retry_after, max(self._settings.poll_seconds, _MAX_RETRY_AFTER_SECONDS))
        jitter = self._chance.uniform(0.75, 1.25)
        return max(base * jitter, asked * (jitter + 0.25))


class WakeableSleep:
    """A sleep that SIGUSR1 ends, even if the signal came during the cycle before it."""

    def __init__(self) -> None:
        self._rung, self._bell = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(self._bell, warn_on_full_buffer=False)
        signal.signal(signal.SIGUSR1, lambda *_: None)

    def sleep(self, seconds: float) -> None:
        if select.select([self._rung], [], [], seconds)[0]:
            os.read(self._rung, 65536)
