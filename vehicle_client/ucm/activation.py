"""The states from activation on: a two-phase commit, decided by the Primary's journal.

They need no network, and each can be repeated, so any ECU may lose power at any point.
"""

from collections.abc import Callable, Mapping

from ota_core.errors import Rejected, Unavailable
from ota_core.image import Image
from vehicle_client.cycle import CycleResult
from vehicle_client.members import Member
from vehicle_client.slots import Progress
from vehicle_client.ucm.journal import Journal, Rollout, State, Waiting

_MAX_UNANSWERED_CYCLES = 10


class Activation:
    """One rollout, within one cycle. Each method does a state's work and names the next state."""

    def __init__(
        self, rollout: Rollout, journal: Journal, members: Mapping[str, Member], result: CycleResult
    ) -> None:
        self._rollout = rollout
        self._journal = journal
        self._members = members
        self._result = result
        self.detail = ""

    def activate(self) -> State:
        return self._on_every_ecu(lambda member, image: member.activate(image), State.VERIFY)

    def verify(self) -> State:
        return self._on_every_ecu(lambda member, image: member.verify(image), State.FINISH)

    def finish(self) -> State:
        def commit(ecu: str, image: Image) -> None:
            confirmed = self._journal.installed[ecu] = self._members[ecu].commit()
            if confirmed == image:
                self._result.installed[ecu] = image
                self._journal.failed.pop(ecu, None)

        self._tell_every_ecu(commit)
        return State.FINISHED

    def roll_back(self) -> State:
        def revert(ecu: str, image: Image) -> None:
            self._members[ecu].revert()
            self._result.fell_back[ecu] = image

        self._tell_every_ecu(revert)
        return State.ROLLED_BACK

    def _on_every_ecu(self, step: Callable[[Member, Image], Progress], following: State) -> State:
        reasons, unanswered = [], {}
        for ecu, image in self._images().items():
            try:
                progress = step(self._members[ecu], image)
            except (Unavailable, Rejected) as trouble:
                unanswered[ecu] = image
                reasons.append(str(trouble))
                continue
            if progress is Progress.FAILED:
                return self._give_up(f"{image.name} did not come up healthy on {ecu}", {ecu: image})
            if progress is Progress.LOST:
                return self._give_up(f"{ecu} no longer holds {image.name}", {})
            if progress is Progress.AWAITING_REBOOT:
                reasons.append(f"{ecu} has yet to reboot")
        if unanswered:
            self._rollout.unanswered_cycles += 1
            if self._rollout.unanswered_cycles >= _MAX_UNANSWERED_CYCLES:
                return self._give_up(f"{min(unanswered)} stayed silent", unanswered)
        if reasons:
            raise Waiting("; ".join(reasons))
        return following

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
                reasons.append(str(trouble))
            else:
                del self._rollout.targets[ecu]
        if reasons:
            raise Waiting("; ".join(reasons))

    def _images(self) -> dict[str, Image]:
        targets = self._rollout.targets
        return {ecu: targets[ecu].image for ecu in self._members if ecu in targets}
