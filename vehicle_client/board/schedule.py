"""When to run the next cycle."""

import random

from vehicle_client.board.settings import ServerSettings


class Schedule:
    def __init__(self, settings: ServerSettings, chance: random.Random) -> None:
        self._settings = settings
        self._chance = chance
        self._retry_seconds = settings.retry_seconds

    def delay(self, *, unfinished: bool) -> float:
        """Doubles from `retry_seconds` up to `poll_seconds`. Jitter keeps a fleet out of step."""
        if unfinished:
            base = min(self._retry_seconds, self._settings.poll_seconds)
            self._retry_seconds = 2 * base
        else:
            base, self._retry_seconds = self._settings.poll_seconds, self._settings.retry_seconds
        return base * self._chance.uniform(0.75, 1.25)
