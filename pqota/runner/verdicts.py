"""Judging an attack on one vehicle by what the vehicle read, and what its ECUs really run."""

from collections.abc import Iterable
from dataclasses import dataclass

from attacker.api import Goal
from ota_core.uptane.messages import Rejection
from pqota.results import AttackResult, Outcome
from pqota.runner.fleet import Vehicle
from vehicle_client.simulation.api import ClientKind, Poll


@dataclass
class Trial:
    attack_id: str
    kind: str
    line: int
    vehicle: Vehicle
    hardware: str
    goal: Goal | None = None
    error: str | None = None  # the attack could not be mounted, or crashed
    delivered: bool = False
    landed: bool = False
    rejection: Rejection | None = None
    expected: Outcome | None = None
    _met_beforehand: bool = False

    def aim_at(self, goal: Goal | None) -> None:
        self.goal = goal
        self._met_beforehand = self._goal_is_met()

    def observe(self, poll: Poll) -> None:
        """Call after the vehicle has recorded the poll."""
        if self.attack_id in poll.attacks_read:
            self.delivered = True
            self.landed |= self._goal_is_met() and not self._met_beforehand
            self.rejection = self.rejection or poll.cycle.rejection

    @property
    def outcome(self) -> Outcome | None:
        if self.error:
            return None
        if self.landed:
            return Outcome.SUCCEEDED
        return Outcome.BLOCKED if self.rejection else None

    @property
    def problem(self) -> str | None:
        if self.error:
            return self.error
        if self.outcome is None and self._met_beforehand:
            return "the ECU already ran what the attacker wanted, so the attack shows nothing"
        if not self.delivered:
            return (
                "not delivered: the vehicle read no altered bytes (did it poll after the attack?)"
            )
        if self.outcome is None:
            return "delivered, but the vehicle neither rejected it nor installed the image"
        broke_uptane = self.landed and self.vehicle.group.client is ClientKind.UPTANE
        if broke_uptane and self.expected is not Outcome.SUCCEEDED:
            return "it succeeded against the Uptane client"
        return None

    def _goal_is_met(self) -> bool:
        wanted = self.goal and (self.goal.sha256, self.goal.release)
        running = self.vehicle.running_on(self.hardware).values()
        return any(image and (image.sha256, image.release) == wanted for image in running)


def attack_results(trials: Iterable[Trial]) -> list[AttackResult]:
    results: dict[object, AttackResult] = {}
    for trial in trials:
        rejection = trial.rejection if trial.outcome is Outcome.BLOCKED else None
        result = AttackResult(
            kind=trial.kind,
            client=trial.vehicle.group.client,
            delivered=trial.delivered,
            outcome=trial.outcome,
            rejection=rejection.code if rejection else None,
            detail=rejection.detail if rejection else None,
            problem=trial.problem,
            line=trial.line,
            vehicles=[],
        )
        alike = trial.attack_id, result.model_dump_json(exclude={"detail"})
        results.setdefault(alike, result).vehicles.append(trial.vehicle.id)
    return list(results.values())
