"""Filling the store from the origin, once for all who miss together."""

import asyncio
import hashlib
import logging
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from edge_node.store import Entry, EntryGone, Store
from ota_core.errors import Unavailable
from ota_service.proxy.async_upstream import AsyncUpstream
from ota_service.proxy.traffic import AsyncReply, VehicleRequest

_log = logging.getLogger(__name__)


@dataclass
class _Question:
    """A request whose status the origin has yet to give."""

    answered: asyncio.Event = field(default_factory=asyncio.Event)
    failure: str | None = None


class Fetcher:
    def __init__(self, store: Store, origin: AsyncUpstream) -> None:
        self._store = store
        self._origin = origin
        self._questions: dict[str, _Question] = {}
        self._fills: set[asyncio.Task[None]] = set()
        self.fetches = 0

    async def find(self, key: str, request: VehicleRequest) -> Entry | AsyncReply:
        """The file's entry, whole or filling. If it can have none, the origin's own reply."""
        if question := self._questions.get(key):
            await question.answered.wait()
            if question.failure:
                raise Unavailable(question.failure)
            # A "not found" is never shared: it may be older than this request, and hide a Root.
            return self._store.get(key) or await self._origin.forward(request)
        if entry := self._store.get(key):
            return entry
        self._questions[key] = _Question()
        found = await self._ask(key, request)
        if isinstance(found, AsyncReply) and found.status == 200 and _whole(request) != request:
            await found.aclose()
            return await self._origin.forward(request)
        return found

    async def aclose(self) -> None:
        for fill in self._fills:
            fill.cancel()
        await asyncio.gather(*self._fills, return_exceptions=True)

    async def _ask(self, key: str, request: VehicleRequest) -> Entry | AsyncReply:
        reply = None
        try:
            reply = await self._origin.forward(_whole(request))
            length = int(reply.headers.get("Content-Length", 0))
            if reply.status == 200 and length and (entry := await self._store.admit(key, length)):
                self.fetches += 1
                fill = asyncio.create_task(self._fill(entry, request, reply))
                self._fills.add(fill)
                fill.add_done_callback(self._fills.discard)
                return entry
            return reply
        except asyncio.CancelledError:
            if reply:
                await reply.aclose()
            raise
        except Unavailable as error:
            self._questions[key].failure = str(error)
            raise
        finally:
            self._questions.pop(key).answered.set()

    async def _fill(self, entry: Entry, request: VehicleRequest, reply: AsyncReply) -> None:
        """Runs at the origin's pace, however slow the readers are, and even if they all leave."""
        target, digest, received = request.target, hashlib.sha256(), 0
        fate = Unavailable("the edge stopped fetching")
        try:
            async with aclosing(reply):
                async for chunk in reply.chunks():
                    digest.update(chunk)
                    received += len(chunk)
                    # Before the last chunk is passed on, so that nobody gets all of a bad package.
                    if received == entry.length and target and digest.hexdigest() != target.sha256:
                        raise Unavailable(f"the repository sent a damaged {target.name}")
                    await self._store.append(entry, chunk)
        except Unavailable as error:
            _log.warning("fetch failed", extra={"fields": {"path": request.path, "reason": error}})
            fate = error
        except EntryGone:
            pass  # the store has dropped it, and said why
        finally:
            if not entry.is_whole:
                self._store.drop(entry, fate)


def _whole(request: VehicleRequest) -> VehicleRequest:
    return replace(request, range_start=None, closed_range=None)
