"""How Ctrl-C, `kill` and a closed terminal end a command."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn


def unwind_on_signals() -> None:
    """Leave through every `finally`, with the status that a shell would give."""
    for number in _heeded():
        signal.signal(number, _unwind)


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """For work that leaves nothing to clean up. Python's handlers wait for C code to return."""
    handlers = {number: signal.signal(number, signal.SIG_DFL) for number in _heeded()}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _heeded() -> list[signal.Signals]:
    """What the caller has us ignore, as `nohup` does, stays ignored."""
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    return [number for number in stops if signal.getsignal(number) != signal.SIG_IGN]


def _unwind(number: int, _frame: FrameType | None) -> NoReturn:
    sys.exit(128 + number)
