"""The states from activation on: a two-phase commit, decided by the Primary's journal.

They need no network, and each can be repeated, so any ECU may lose power at any point.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ota_core.errors import Rejected, Unavailable
from ota_core.package.image import Image
from vehicle_client.ecu.slots import Progress
from vehicle_client.primary.cycle import CycleResult
from vehicle_client.primary.ecu_handles import EcuHandle, Silence
from vehicle_client.primary.ucm.journal import Journal, Rollout, State, Waiting

_MAX_UNANSWERED_CYCLES = 10
_MAX_LOSSES = 3


@dataclass
class Activation:
    """One rollout, within one cycle. Each method does a state's work and names the next state."""

    _rollout: Rollout
    _journal: Journal
    _handles: Mapping[str, EcuHandle]
    _result: CycleResult
    detail: str = ""

    def activate(self) -> State:
        return self._on_every_ecu(self._start, State.VERIFY)

    def verify(self) -> State:
        return self._on_every_ecu(lambda ecu, image: self._handles[ecu].verify(image), State.FINISH)

    def finish(self) -> State:
        def commit(ecu: str, image: Image) -> None:
            confirmed = self._journal.installed[ecu] = self._handles[ecu].commit()
            if confirmed == image:
                self._result.installed[ecu] = image
                self._journal.entries[ecu] = self._rollout.targets[ecu]
                self._journal.failed.pop(ecu, None)
                self._journal.losses.pop(ecu, None)

        self._tell_every_ecu(commit)
        return State.FINISHED

    def roll_back(self) -> State:
        def revert(ecu: str, image: Image) -> None:
            self._handles[ecu].revert()
            self._result.fell_back[ecu] = image

        self._tell_every_ecu(revert)
        return State.ROLLED_BACK

    def _start(self, ecu: str, image: Image) -> Progress:
        """A cut or a silent ECU can put this off to another day, so the vehicle is asked again."""
        primary = list(self._handles)[-1]
        if ecu == primary or ecu in self._rollout.begun:
            return self._handles[ecu].activate(image)
        if self._handles[primary].objection():
            return Progress.POSTPONED
        progress = self._handles[ecu].activate(image)
        if progress is not Progress.POSTPONED:
            self._rollout.begun.append(ecu)
            if primary in self._rollout.targets:  # its own start may be a reboot
                self._journal.save()
        return progress

    def _on_every_ecu(self, step: Callable[[str, Image], Progress], following: State) -> State:
        reasons, unanswered = [], {}
        self._rollout.is_blocked = False
        for ecu, image in self._images().items():
            try:
                progress = step(ecu, image)
            except (Unavailable, Rejected) as trouble:
                if not self._note_if_own_failure(trouble):
                    unanswered[ecu] = image
                reasons.append(str(trouble))
                continue
            if progress is Progress.FAILED:
                return self._give_up(f"{image.name} did not come up healthy on {ecu}", {ecu: image})
            if progress is Progress.LOST:
                return self._give_up(f"{ecu} no longer holds {image.name}", self._lost(ecu, image))
            if progress is Progress.POSTPONED:
                reasons.append(f"state management does not let {ecu} start {image.name}")
            if progress is Progress.AWAITING_REBOOT:
                reasons.append(f"{ecu} has yet to reboot")
        if unanswered:
            self._rollout.unanswered_cycles += 1
            if self._rollout.unanswered_cycles >= _MAX_UNANSWERED_CYCLES:
                return self._give_up(f"{min(unanswered)} stayed silent", unanswered)
        if reasons:
            raise Waiting("; ".join(reasons))
        return following

    def _note_if_own_failure(self, trouble: Unavailable | Rejected) -> bool:
        """An ECU that says its hook or disk failed has said nothing against the image."""
        if isinstance(trouble, Silence | Rejected):
            return False
        self._result.failure, self._rollout.is_blocked = str(trouble), True
        return True

    def _lost(self, ecu: str, image: Image) -> dict[str, Image]:
        """Worth another try; but worn flash must not restart the release's other ECUs for ever."""
        if (losses := self._journal.losses.pop(ecu, 0) + 1) >= _MAX_LOSSES:
            return {ecu: image}
        self._journal.losses[ecu] = losses
        return {}

    def _give_up(self, detail: str, culprits: Mapping[str, Image]) -> State:
        self._journal.failed.update(culprits)  # saved with the move
        self.detail = detail
        return State.ROLL_BACK

    def _tell_every_ecu(self, tell: Callable[[str, Image], None]) -> None:
        """Those that have heard the decision are free, whatever the others do."""
        reasons = []
        for ecu, image in self._images().items():
            try:
                tell(ecu, image)
            except (Unavailable, Rejected) as trouble:
                self._note_if_own_failure(trouble)
                reasons.append(str(trouble))
            else:
                del self._rollout.targets[ecu]
        if reasons:
            raise Waiting("; ".join(reasons))

    def _images(self) -> dict[str, Image]:
        targets = self._rollout.targets
        return {ecu: targets[ecu].image for ecu in self._handles if ecu in targets}
