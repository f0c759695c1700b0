"""How much processor time one thread spends verifying, for a simulation's cost figures."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Meter:
    seconds: float = 0


_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)


@contextmanager
def metered() -> Iterator[Meter]:
    token = _meter.set(meter := Meter())
    try:
        yield meter
    finally:
        _meter.reset(token)


@contextmanager
def verifying() -> Iterator[None]:
    """Count the block, if anyone is metering. Blocks must not nest."""
    meter, started = _meter.get(), time.thread_time()
    try:
        yield
    finally:
        if meter:
            meter.seconds += time.thread_time() - started
