"""A disk cache for what can never change: packages, and the Image repository's versioned files.

Timestamp, all Director traffic and every "not found" pass straight through, so the edge cannot
hide a new Timestamp or Root, and needs no clock.
"""

import hashlib
import threading
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from ota_core.errors import Unavailable
from ota_core.files import draft_of, write_chunks
from ota_core.streams import file_chunks, sha256_of
from ota_service.ranges import Portion, chunks_from
from ota_service.relay import Reply, Upstream, VehicleRequest

CACHE_HEADER = "Pqota-Cache"


class EdgeCache:
    def __init__(self, folder: Path, origin: Upstream) -> None:
        self._folder = folder
        self._origin = origin
        self._guard = threading.Lock()
        self._fetches: WeakValueDictionary[Path, threading.Lock] = WeakValueDictionary()
        folder.mkdir(parents=True, exist_ok=True)

    def handle(self, request: VehicleRequest) -> Reply:
        if not _is_immutable(request):
            return self._origin.forward(request).with_header(CACHE_HEADER, "pass")
        entry = self._folder / hashlib.sha256(request.path.encode()).hexdigest()
        with self._lock_for(entry):
            if entry.exists():
                return _serve(request, entry, "hit")
            reply = self._origin.forward(replace(request, range_start=None))  # it keeps all
            if reply.status != 200:
                return reply.with_header(CACHE_HEADER, "pass")
            with draft_of(entry) as draft:
                write_chunks(draft, reply.chunks)
                if request.target and sha256_of(file_chunks(draft)) != request.target.sha256:
                    raise Unavailable(f"the repository sent a damaged {request.target.name}")
            return _serve(request, entry, "miss")

    def _lock_for(self, entry: Path) -> threading.Lock:
        """Vehicles that miss together wait for one fetch."""
        with self._guard:
            return self._fetches.setdefault(entry, threading.Lock())


def _is_immutable(request: VehicleRequest) -> bool:
    versioned = request.image_metadata is not None and request.image_metadata.version is not None
    return request.method == "GET" and (versioned or request.target is not None)


def _serve(request: VehicleRequest, entry: Path, outcome: str) -> Reply:
    portion = Portion.of(entry.stat().st_size, request.range_start if request.target else None)
    headers = portion.headers | {
        "Content-Type": "application/octet-stream" if request.target else "application/json",
        CACHE_HEADER: outcome,
    }
    chunks = () if portion.start is None else chunks_from(entry, portion.start)
    return Reply(portion.status, chunks, headers)
