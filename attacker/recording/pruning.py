"""Keeping a program's captures within bounds."""

from collections import Counter
from collections.abc import Collection

from attacker.recording.capture import Capture, CaptureStore
from ota_core.config.units import parse_size
from ota_core.errors import InvalidInput
from ota_service.server.settings import Settings

DEFAULT_CAPTURE_BYTES = 512 * 1024**2
LATEST_KEPT = 16


def capture_limit(settings: Settings) -> int:
    """The bytes for each program. With 0, a vehicle is recorded only while it is under attack."""
    try:
        return parse_size(settings.get("CAPTURE_SIZE") or DEFAULT_CAPTURE_BYTES)
    except InvalidInput as error:
        raise InvalidInput(f"PQOTA_CAPTURE_SIZE: {error}") from None


def trim(capture: Capture) -> bool:
    """Keep the latest, and the firsts that a replay looks for. Say whether anything went."""
    before = len(capture.manifests), len(capture.check_ins)
    firsts: dict[str, int] = {}
    for index, check_in in enumerate(capture.check_ins):
        for target in check_in.directed:
            firsts = dict.fromkeys(target.hardware_ids, index) | firsts
    kept = {*firsts.values(), *range(len(capture.check_ins))[-LATEST_KEPT:]}
    capture.check_ins = [capture.check_ins[index] for index in sorted(kept)]
    del capture.manifests[1:-LATEST_KEPT]
    return before != (len(capture.manifests), len(capture.check_ins))


class Sweeper:
    """It reads every capture, so it waits for them to grow by a quarter, and leaves that free."""

    def __init__(self, store: CaptureStore, limit: int) -> None:
        self._store = store
        self._room = limit * 4 // 5
        self._kept = 0

    @property
    def is_due(self) -> bool:
        return self._store.written > self._kept // 4

    def sweep(self, victims: Collection[str], in_use: Collection[str]) -> list[str]:
        """Return the vehicles whose captures had to go. Never those of `victims`.

        Packages go before any capture does, since the repository may give them again.
        """
        store = self._store
        store.written = 0
        files, indexes = store.file_sizes(), store.index_sizes()
        captures = list(map(store.load, indexes))
        uses = Counter(sha256 for each in captures for sha256 in each.files())
        uses.update(in_use)
        packages = {sha256 for each in captures for sha256 in each.packages()}
        self._kept = sum(files.values()) + sum(indexes.values())

        def drop_if_unused(sha256: str) -> None:
            if not uses[sha256]:
                self._kept -= files.pop(sha256, 0)
                store.path(sha256).unlink(missing_ok=True)

        for sha256 in files.keys() - packages:
            drop_if_unused(sha256)
        for sha256 in list(files):
            if self._kept > self._room:
                drop_if_unused(sha256)
        gone = []
        for capture in captures:
            if self._kept > self._room and capture.vehicle not in victims:
                store.remove(capture.vehicle)
                gone.append(capture.vehicle)
                self._kept -= indexes[capture.vehicle]
                uses.subtract(capture.files())
                for sha256 in capture.files():
                    drop_if_unused(sha256)
        return gone
