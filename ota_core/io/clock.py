"""Time as a dependency: only entry points hand out the real clock."""

from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], datetime]


def wall_clock() -> datetime:
    """Now, in whole seconds, as metadata states it."""
    return datetime.now(UTC).replace(microsecond=0)
