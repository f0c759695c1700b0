"""A program's vehicles out on the road: polling them, and setting the attacker on them."""

import functools
from collections.abc import Callable, Sequence

from attacker.api import AttackOrder, AttackStatus, StopOrder
from ota_core.errors import Unavailable
from ota_core.io.streams import sha256_of
from ota_core.uptane.messages import Rejection
from ota_service.client.service import ServiceClient
from ota_service.messages.errors import Conflict
from pqota.judge.attacks import Assault, Trial
from pqota.runner.fleet import Vehicle
from pqota.runner.program import SimulatedProgram, ids
from pqota.stack.regions import Host
from vehicle_client.simulation.api import Intrusion, Intrusions, LinkQuality, Poll, PollOrder, Polls

Progress = Callable[[str], None]
_VICTIMS_AT_ONCE = 200


class Field:
    def __init__(
        self, program: SimulatedProgram, fleet: dict[str, Vehicle], progress: Progress
    ) -> None:
        self.program = program
        self.fleet = fleet
        self.trials: list[Trial] = []
        self.latest_trial: dict[str, Trial] = {}  # by vehicle
        self._standing_rejections: dict[str, Rejection | None] = {}
        self._progress = progress
        self._placement = program.placement

    def poll(self, vehicles: Sequence[Vehicle], when: str, seed: str | None = None) -> list[Poll]:
        """In the order of `vehicles`. `seed` decides where links drop; without it, none does."""

        def ask(host: Host, batch: Sequence[Vehicle]) -> Polls:
            order = PollOrder(vehicles={each.id: self._link(each, seed) for each in batch})
            return host.ask(Polls, "POST", f"{self.program.simulation_path}/polls", order)

        polls: dict[str, Poll] = {}
        self._progress(f"{when}: polling")
        for _, answer in self._placement.ask_hosts(vehicles, ask):
            for poll in answer.polls:
                self._take_in(poll)
                polls[poll.vehicle] = poll
            self._progress(f"{when}: {len(polls):,} of {len(vehicles):,} vehicles have polled")
        return [polls[vehicle.id] for vehicle in vehicles]

    def _link(self, vehicle: Vehicle, seed: str | None) -> LinkQuality:
        # Under attack, a drop would pass for the attacker's doing.
        trial, link = self.latest_trial.get(vehicle.id), vehicle.link
        is_spared = seed is None or (trial is not None and not trial.is_over)
        return LinkQuality(
            bytes_per_second=link.goodput(link.down_bits_per_second) / 8,
            drops=0 if is_spared else link.drops,
            seed=f"{seed} {vehicle.id}",
        )

    def _take_in(self, poll: Poll) -> None:
        # Anything else is the stack's own failure, and no finding about the vehicle.
        explained = poll.faults_struck or poll.drops or poll.attacks_read or poll.was_refused
        if poll.cycle.failure and not explained:
            raise Unavailable(f"{poll.vehicle} could not update: {poll.cycle.failure}")
        self.fleet[poll.vehicle].record(poll)
        # A poll that was cut short does not show that an old rejection is gone.
        is_conclusive = poll.cycle.rejection or not (poll.cycle.failure or poll.drops)
        if is_conclusive and not poll.attacks_read:
            self._standing_rejections[poll.vehicle] = poll.cycle.rejection
        if trial := self.latest_trial.get(poll.vehicle):
            trial.observe(poll)

    def consult_director(self) -> None:
        for trial in self.latest_trial.values():
            if trial.awaits_director:
                trial.consult(self.program.reported(trial.vehicle))

    def mount(self, assault: Assault, order: AttackOrder) -> None:
        """The order's vehicles are all of one group."""
        for start in range(0, len(order.vehicles), _VICTIMS_AT_ONCE):
            self._progress(f"mounting {order.kind}: {start:,} of {len(order.vehicles):,} vehicles")
            victims = order.vehicles[start : start + _VICTIMS_AT_ONCE]
            self._mount(assault, order.model_copy(update={"vehicles": victims}))

    def _mount(self, assault: Assault, order: AttackOrder) -> None:
        trials = [
            Trial(assault, self.fleet[name], standing_rejection=self._standing_rejections.get(name))
            for name in order.vehicles
        ]
        self.trials += trials
        self.latest_trial |= {trial.vehicle.id: trial for trial in trials}
        attacker = self._placement.attacker_of(trials[0].vehicle.group)
        try:
            status = attacker.ask(AttackStatus, "PUT", self._path(assault.id), order)
        except Conflict as refusal:
            for trial in trials:
                trial.error = f"it could not be mounted: {refusal}"
            return
        footholds = {}
        for trial in trials:
            if engagement := status.engagements.get(trial.vehicle.id):
                trial.begin(engagement, self.program.reported(trial.vehicle))
                loot = attacker.download(f"{self.program.path}/loot/{trial.vehicle.id}")
                trial.inspect_loot(sha256_of(loot) if engagement.has_loot else None)
                if engagement.foothold:
                    footholds[trial.vehicle.id] = Intrusion(**dict(engagement.foothold))
        self._intrude(footholds)

    def stop_attacks(self, vehicles: Sequence[Vehicle]) -> None:
        for attacker in self._placement.attackers:
            own = [each for each in vehicles if self._placement.attacker_of(each.group) is attacker]
            if own:
                attacker.send(
                    "POST", f"{self.program.path}/ceasefire", StopOrder(vehicles=ids(own))
                )
        trials = [self.latest_trial[each.id] for each in vehicles if each.id in self.latest_trial]
        for trial in trials:
            trial.is_over = True
        self._intrude({trial.vehicle.id: Intrusion() for trial in trials})

    def debrief(self) -> None:
        """Learn from the attacker what it sent, and whether it crashed."""

        @functools.cache
        def status_of(attacker: ServiceClient, attack_id: str) -> AttackStatus:
            return attacker.ask(AttackStatus, "GET", self._path(attack_id))

        for trial in self.trials:
            if trial.error is None:
                status = status_of(
                    self._placement.attacker_of(trial.vehicle.group), trial.assault.id
                )
                trial.engagement = status.engagements.get(trial.vehicle.id)
                if status.crash:
                    trial.error = f"the attack crashed: {status.crash}"

    def _intrude(self, intrusions: dict[str, Intrusion]) -> None:
        def ask(host: Host, batch: Sequence[Vehicle]) -> None:
            order = Intrusions(vehicles={each.id: intrusions[each.id] for each in batch})
            host.send("POST", f"{self.program.simulation_path}/intrusions", order)

        list(self._placement.ask_hosts([self.fleet[name] for name in intrusions], ask))

    def _path(self, attack_id: str) -> str:
        return f"{self.program.path}/attacks/{attack_id}"
