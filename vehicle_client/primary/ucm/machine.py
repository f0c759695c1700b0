"""Moving each release through its states."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ota_core.errors import Rejected, Unavailable
from ota_core.uptane.targets import Target
from vehicle_client.ports import Downloads
from vehicle_client.primary.cycle import Cycle
from vehicle_client.primary.ecu_handles import EcuHandle
from vehicle_client.primary.ucm.activation import Activation
from vehicle_client.primary.ucm.journal import TRANSITIONS, Journal, Rollout, State, Waiting
from vehicle_client.primary.ucm.preparation import Preparation
from vehicle_client.uplink.requests import Uplink

_WITHDRAWN = "the Director no longer directs it"


@dataclass(frozen=True)
class Ucm:
    _journal: Journal
    _handles: Mapping[str, EcuHandle]
    _downloads: Downloads
    _uplink: Uplink
    _cycle: Cycle

    def resume(self) -> None:
        """Carry on with each activation that a reboot or a silent ECU has left open."""
        for rollout in list(self._journal.rollouts):
            if not rollout.can_be_abandoned:
                self._run(rollout)

    def advance(self, pending: Mapping[str, Target], absent: Collection[str]) -> None:
        """Take each release as far as it can go. One that is stuck does not hold up the rest."""
        releases = _releases(pending)
        for rollout in list(self._journal.rollouts):
            if rollout.targets in releases:
                continue
            if rollout.can_be_abandoned:
                self._journal.move(rollout, State.CANCELLED, _WITHDRAWN)
            elif rollout.is_blocked and State.ROLL_BACK in TRANSITIONS[rollout.state]:
                self._journal.move(rollout, State.ROLL_BACK, _WITHDRAWN)  # to make way for the next
                self._run(rollout)
        self._drop_unneeded_downloads(releases)  # first, since the room may be needed

        held_back = []
        for targets in releases:
            if reason := self._impediment(targets, absent):
                held_back.append(reason)
            elif not self._is_activating(targets):
                begun = (known for known in self._journal.rollouts if known.targets == targets)
                self._run(next(begun, None) or self._journal.begin(_name(targets), targets))
        self._journal.hold_back(held_back)
        self._drop_unneeded_downloads(releases)

    def _run(self, rollout: Rollout) -> None:
        journal, result = self._journal, self._cycle.result
        preparation = Preparation(
            rollout, journal, self._handles, self._downloads, self._uplink, self._cycle
        )
        activation = Activation(rollout, journal, self._handles, result)
        work = {
            State.TRANSFER: preparation.transfer,
            State.AUTHENTICATE: preparation.authenticate,
            State.EVALUATE: preparation.evaluate,
            State.ASK: preparation.ask,
            State.PROCESS: preparation.process,
            State.ACTIVATE: activation.activate,
            State.VERIFY: activation.verify,
            State.FINISH: activation.finish,
            State.ROLL_BACK: activation.roll_back,
        }
        try:
            while rollout.state in work:
                journal.move(rollout, work[rollout.state](), activation.detail)
        except Waiting as reason:
            journal.wait(rollout, str(reason))
        except Unavailable as failure:
            result.failure = str(failure)
            journal.wait(rollout, str(failure))
        except Rejected as rejected:
            self._cycle.note(rejected)
            journal.move(rollout, State.REJECTED, str(rejected))

    def _impediment(self, targets: Mapping[str, Target], absent: Collection[str]) -> str | None:
        for ecu, target in targets.items():
            if self._has_failed(ecu, target):
                return f"{target.image.name} failed on {ecu}, and will not be tried again"
            if ecu in absent and not self._is_activating(targets):
                return f"{ecu} is not taking part"
        return None

    def _has_failed(self, ecu: str, target: Target) -> bool:
        return target.image.is_same_software(self._journal.failed.get(ecu))

    def _is_activating(self, ecus: Collection[str]) -> bool:
        return not self._journal.on_trial.keys().isdisjoint(ecus)

    def _drop_unneeded_downloads(self, releases: Sequence[Mapping[str, Target]]) -> None:
        needed = {
            target.wire.sha256
            for targets in releases
            if not any(self._has_failed(ecu, target) for ecu, target in targets.items())
            for ecu, target in targets.items()
            if not target.image.is_same_software(self._journal.installed.get(ecu))
        }
        for name in set(self._downloads.names()) - needed:
            self._downloads.delete(name)


def _releases(pending: Mapping[str, Target]) -> list[dict[str, Target]]:
    groups: defaultdict[object, dict[str, Target]] = defaultdict(dict)
    for ecu, target in pending.items():
        groups[target.group or ("alone", target.image.name)][ecu] = target
    return list(groups.values())


def _name(targets: Mapping[str, Target]) -> str:
    return "+".join(sorted({target.image.name for target in targets.values()}))
