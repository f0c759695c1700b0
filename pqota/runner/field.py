"""A program's vehicles out on the road: polling them, and setting the attacker on them."""

from collections.abc import Callable, Iterator, Sequence

from attacker.api import AttackOrder, AttackStatus, Ceasefire
from ota_core.errors import Unavailable
from ota_core.streams import sha256_of
from ota_core.uptane.messages import Rejection
from ota_service.errors import Conflict
from pqota.runner.fleet import Vehicle
from pqota.runner.program import Program, batches, ids
from pqota.runner.verdicts import Assault, Trial
from vehicle_client.simulation.api import Intrusion, Intrusions, Poll, PollOrder, Polls

Progress = Callable[[str], None]


class Field:
    def __init__(self, program: Program, fleet: dict[str, Vehicle], progress: Progress) -> None:
        self.program = program
        self.fleet = fleet
        self.trials: list[Trial] = []
        self.latest_trial: dict[str, Trial] = {}  # by vehicle
        self._standing_rejections: dict[str, Rejection | None] = {}
        self._progress = progress
        self._host = program.stack.vehicles
        self._attacker = program.stack.attacker

    def poll(self, vehicles: Sequence[Vehicle], when: str) -> Iterator[Poll]:
        path = f"{self.program.simulation_path}/polls"
        for batch in batches(vehicles):
            self._progress(f"{when}: polling {batch[0].id}")
            for poll in self._host.ask(Polls, "POST", path, PollOrder(vehicles=ids(batch))).polls:
                # Anything else is the stack's own failure, and no finding about the vehicle.
                explained = poll.faults_struck or poll.attacks_read or poll.was_refused
                if poll.cycle.failure and not explained:
                    raise Unavailable(f"{poll.vehicle} could not update: {poll.cycle.failure}")
                self.fleet[poll.vehicle].record(poll)
                if not poll.attacks_read:
                    self._standing_rejections[poll.vehicle] = poll.cycle.rejection
                if trial := self.latest_trial.get(poll.vehicle):
                    trial.observe(poll)
                yield poll

    def consult_director(self) -> None:
        for trial in self.latest_trial.values():
            if trial.awaits_director:
                trial.consult(self.program.reported(trial.vehicle))

    def mount(self, assault: Assault, order: AttackOrder) -> None:
        trials = [
            Trial(assault, self.fleet[name], standing_rejection=self._standing_rejections.get(name))
            for name in order.vehicles
        ]
        self.trials += trials
        self.latest_trial |= {trial.vehicle.id: trial for trial in trials}
        try:
            status = self._attacker.ask(AttackStatus, "PUT", self._path(assault.id), order)
        except Conflict as refusal:
            for trial in trials:
                trial.error = f"it could not be mounted: {refusal}"
            return
        footholds = {}
        for trial in trials:
            if engagement := status.engagements.get(trial.vehicle.id):
                trial.begin(engagement, self.program.reported(trial.vehicle))
                loot = self._attacker.download(f"{self.program.path}/loot/{trial.vehicle.id}")
                trial.inspect_loot(sha256_of(loot) if engagement.has_loot else None)
                if engagement.foothold:
                    footholds[trial.vehicle.id] = Intrusion(**dict(engagement.foothold))
        self._intrude(footholds)

    def stop_attacks(self, vehicles: Sequence[Vehicle]) -> None:
        ceasefire = Ceasefire(vehicles=ids(vehicles))
        self._attacker.send("POST", f"{self.program.path}/ceasefire", ceasefire)
        trials = [self.latest_trial[each.id] for each in vehicles if each.id in self.latest_trial]
        for trial in trials:
            trial.is_over = True
        self._intrude({trial.vehicle.id: Intrusion() for trial in trials})

    def debrief(self) -> None:
        """Learn from the attacker what it sent, and whether it crashed."""
        mounted = {trial.assault.id for trial in self.trials if trial.error is None}
        statuses = {
            name: self._attacker.ask(AttackStatus, "GET", self._path(name)) for name in mounted
        }
        for trial in self.trials:
            if status := statuses.get(trial.assault.id):
                trial.engagement = status.engagements.get(trial.vehicle.id)
                if status.crash:
                    trial.error = f"the attack crashed: {status.crash}"

    def _intrude(self, intrusions: dict[str, Intrusion]) -> None:
        if intrusions:
            path = f"{self.program.simulation_path}/intrusions"
            self._host.send("POST", path, Intrusions(vehicles=intrusions))

    def _path(self, attack_id: str) -> str:
        return f"{self.program.path}/attacks/{attack_id}"
