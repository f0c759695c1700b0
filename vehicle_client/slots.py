"""A/B slots: a new image goes into the spare one, and the running one is never written."""

from collections.abc import Callable

from ota_core.errors import Rejected, RejectionCode
from ota_core.image import Image
from vehicle_client.ports import Hooks, ImageStore, Sink
from vehicle_client.state import Slot, StateRecord


def slot_file(slot: str) -> str:
    return f"slot-{slot}"


class Slots:
    def __init__(self, state: StateRecord, store: ImageStore, hooks: Hooks) -> None:
        self._state = state
        self._store = store
        self._hooks = hooks
        # Not read from the record: after a commit the spare slot holds the previous release.
        self._verified: Image | None = None

    @property
    def running(self) -> Image | None:
        return self._state.current.images.get(self._state.current.active)

    @property
    def floor(self) -> int:
        return self._state.current.floor

    def stage(self, unpack: Callable[[Sink], Image]) -> Image:
        """Fill the spare slot. It holds an image only once `unpack` has returned."""
        self._verified = None
        kept = dict(self._state.current.images)
        kept.pop(self._spare, None)
        self._state.change(images=kept)
        with self._store.writing(slot_file(self._spare)) as sink:
            image = unpack(sink)
        self._state.change(images={**kept, self._spare: image})
        self._verified = image
        return image

    def try_staged(self) -> bool:
        """Run the staged image, and say whether it is healthy. `commit` or `revert` follows."""
        staged = self._staged()
        self._hooks.activate(self._spare)
        if self._hooks.is_healthy():
            return True
        self._state.change(unhealthy=staged)
        return False

    def commit(self) -> None:
        floor = max(self.floor, self._staged().release)
        self._state.change(active=self._spare, floor=floor)
        self._verified = None

    def revert(self) -> None:
        self._hooks.activate(self._state.current.active)

    @property
    def _spare(self) -> Slot:
        return "b" if self._state.current.active == "a" else "a"

    def _staged(self) -> Image:
        if self._verified is None:
            raise Rejected(RejectionCode.MALFORMED, "no verified image is staged")
        return self._verified
