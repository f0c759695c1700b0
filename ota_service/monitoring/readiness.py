"""Whether what a service depends on is answering."""

import asyncio
import logging
from collections.abc import Callable, Mapping

import anyio.to_thread
from pydantic import BaseModel

CHECK_SECONDS = 3.0
Checks = Mapping[str, Callable[[], object]]
"""By name. A check may block, and fails by raising."""

_log = logging.getLogger(__name__)


class Readiness(BaseModel):
    ready: bool
    checks: dict[str, bool]


class Prober:
    """Runs each check once at a time, so that probing cannot pile threads on a hung database."""

    def __init__(self, checks: Checks) -> None:
        self._checks = checks
        self._running: dict[str, asyncio.Task[bool]] = {}

    async def probe(self) -> Readiness:
        for name in self._checks:
            if name not in self._running or self._running[name].done():
                self._running[name] = asyncio.create_task(self._passes(name))
        running = dict(self._running)
        if running:
            await asyncio.wait(running.values(), timeout=CHECK_SECONDS)
        passed = {name: task.done() and task.result() for name, task in running.items()}
        return Readiness(ready=all(passed.values()), checks=passed)

    async def _passes(self, name: str) -> bool:
        own_thread = anyio.CapacityLimiter(1)  # a busy service is still ready
        try:
            await anyio.to_thread.run_sync(
                self._checks[name], abandon_on_cancel=True, limiter=own_thread
            )
        except Exception:  # noqa: BLE001
            # The reason goes to the log alone, since the route needs no token.
            _log.warning("not ready", exc_info=True, extra={"fields": {"check": name}})
            return False
        return True
