"""Carrying out a scenario's steps."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from attacker.api import AttackOrder
from attacker.attacks import known_attacks
from ota_core.errors import Unavailable
from ota_service.errors import Conflict
from pqota.results import Event, ExpectationResult, RunResult
from pqota.runner import expectations
from pqota.runner.fleet import Vehicle, lay_out_fleet
from pqota.runner.images import Firmware
from pqota.runner.program import Program, batches
from pqota.runner.summary import summarise_run
from pqota.runner.verdicts import Trial
from pqota.scenario.loading import LoadedScenario
from pqota.scenario.schema import STOP, AttackSpec, Expectation, FaultSpec
from pqota.scenario.units import describe_duration
from pqota.stack.clients import Stack
from vehicle_client.simulation.api import FaultKind

Progress = Callable[[str], None]


class Run:
    """One cell of a scenario's matrix, in a program of its own."""

    def __init__(self, stack: Stack, loaded: LoadedScenario, progress: Progress) -> None:
        self._stack = stack
        self._loaded = loaded
        self._scenario = loaded.scenario
        self._progress = progress
        self._firmware = Firmware(loaded)
        self._program = Program(stack, self._scenario, self._firmware)
        self._fleet = lay_out_fleet(self._scenario)
        self._seconds = 0
        self._events: list[Event] = []
        self._expectations: list[ExpectationResult] = []
        self._unstruck: dict[tuple[str, FaultKind], int] = {}  # each with its step's line
        self._trials: list[Trial] = []
        self._latest_trial: dict[str, Trial] = {}  # by vehicle

    def execute(self) -> RunResult:
        try:
            self._set_up()
            for index in range(len(self._scenario.steps)):
                self._take_step(index)
            self._collect_crashes()
            self._fail_faults_that_never_struck()
            return summarise_run(
                self._loaded,
                self._program,
                self._firmware,
                list(self._fleet.values()),
                self._trials,
                self._expectations,
                self._events,
                self._seconds,
            )
        except Unavailable:
            self._stack.check_health()  # name the service that is down, not one that depends on it
            raise
        finally:
            self._program.dismantle()

    def _set_up(self) -> None:
        self._progress("making keys")
        self._program.create()
        self._log("program", id=self._program.id)
        flashed = [ecu.runs for group in self._scenario.fleet for ecu in group.ecus if ecu.runs]
        for name in dict.fromkeys(flashed):
            self._publish(name)
            self._program.stock_factory(name)
        vehicles = list(self._fleet.values())
        for batch in batches(vehicles):
            self._progress(f"enrolling {batch[0].id}")
            self._program.build_and_enrol(batch)
        self._poll(vehicles)

    def _take_step(self, index: int) -> None:
        step = self._scenario.steps[index]
        vehicles = [vehicle for vehicle in self._fleet.values() if step.selects(vehicle.group)]
        if step.wait:
            self._wait(step.wait, vehicles, renew=step.renew)
        elif not vehicles:
            return  # it is for another cell of the matrix
        elif step.release:
            for name in step.release:
                self._publish(name)
                self._log("release", image=name, groups=_groups(vehicles))
            self._program.assign(step.release, vehicles)
        elif step.attack:
            self._attack(index, step.attack, vehicles)
        elif step.fault:
            self._fault(index, step.fault, vehicles)
        elif step.rotate:
            self._progress("rotating the Roots")
            self._program.rotate_roots()
            self._log("rotate", keys=step.rotate.keys)
        elif step.expect:
            self._expect(index, step.expect, vehicles)

    def _publish(self, name: str) -> None:
        if name not in self._program.published:
            self._progress(f"signing {name}")
            target = self._program.publish(name)
            self._log("publish", image=name, package_sha256=target.sha256, bytes=target.length)

    def _wait(self, duration: int, vehicles: Sequence[Vehicle], *, renew: bool) -> None:
        """A group polls at each multiple of its interval."""
        end = self._seconds + duration
        intervals = {vehicle.group.poll for vehicle in vehicles}
        for vehicle in vehicles:
            vehicle.begin_wait()
        while self._seconds < end:
            next_polls = [(self._seconds // interval + 1) * interval for interval in intervals]
            self._seconds = min([end, *next_polls])
            self._program.set_clock(self._seconds, renew=renew)
            self._poll([vehicle for vehicle in vehicles if not self._seconds % vehicle.group.poll])

    def _poll(self, vehicles: Sequence[Vehicle]) -> None:
        when = f"after {describe_duration(self._seconds)}" if self._seconds else "first check-in"
        for batch in batches(vehicles):
            self._progress(f"{when}: polling {batch[0].id}")
            for poll in self._program.poll(batch):
                for kind in poll.faults_struck:
                    self._unstruck.pop((poll.vehicle, kind))
                if poll.cycle.failure and not poll.faults_struck:
                    raise Unavailable(f"{poll.vehicle} could not update: {poll.cycle.failure}")
                self._fleet[poll.vehicle].record(poll)
                if trial := self._latest_trial.get(poll.vehicle):
                    trial.observe(poll)
                self._log(
                    "poll",
                    vehicle=poll.vehicle,
                    installed={ecu: image.name for ecu, image in poll.cycle.installed.items()},
                    rejection=poll.cycle.rejection and poll.cycle.rejection.model_dump(mode="json"),
                    fell_back={ecu: image.name for ecu, image in poll.cycle.fell_back.items()},
                    waiting=poll.cycle.waiting,
                    faults=poll.faults_struck,
                    attacks_read=poll.attacks_read,
                    **poll.traffic.model_dump(),
                )

    def _attack(self, index: int, attack: AttackSpec, vehicles: Sequence[Vehicle]) -> None:
        attack_id = f"step-{index + 1}"
        self._log("attack", id=attack_id, kind=attack.kind, groups=_groups(vehicles))
        self._program.stop_attacks(vehicles)
        if attack.kind == STOP:
            return
        self._progress(f"mounting {attack.kind}")
        replays = known_attacks()[attack.kind].replays
        if attack.image and not replays:
            self._program.give_attacker(attack.image)
        for group in self._scenario.fleet:
            victims = [vehicle for vehicle in vehicles if vehicle.group is group]
            hardware = self._scenario.hardware_under_attack(index, group)
            if not victims or hardware is None:
                continue
            payload = self._firmware.images[attack.image].sha256 if attack.image else None
            order = AttackOrder(
                kind=attack.kind,
                vehicles=[vehicle.id for vehicle in victims],
                hardware=hardware,
                image=attack.image if replays else None,
                payload=None if replays else payload,
            )
            self._mount(attack_id, self._line(index), order)

    def _mount(self, attack_id: str, line: int, order: AttackOrder) -> None:
        try:
            status = self._program.start_attack(attack_id, order)
            goals, error = status.goals, None
        except Conflict as refusal:
            goals, error = {}, f"it could not be mounted: {refusal}"
        for name in order.vehicles:
            trial = Trial(
                attack_id, order.kind, line, self._fleet[name], order.hardware, error=error
            )
            trial.aim_at(goals.get(name))
            self._trials.append(trial)
            self._latest_trial[name] = trial

    def _collect_crashes(self) -> None:
        mounted = {trial.attack_id for trial in self._trials if trial.error is None}
        crashes = {name: self._program.attack_status(name).crash for name in mounted}
        for trial in self._trials:
            if crash := crashes.get(trial.attack_id):
                trial.error = f"the attack crashed: {crash}"

    def _fault(self, index: int, fault: FaultSpec, vehicles: Sequence[Vehicle]) -> None:
        self._log("fault", **fault.model_dump(exclude_none=True), groups=_groups(vehicles))
        for batch in batches(vehicles):
            running = self._program.inflict(fault, batch)
            for vehicle in batch:
                vehicle.running = {name: running[name] for name in vehicle.ecus}
                if fault.kind in (FaultKind.POWER_CUT, FaultKind.LINK_DROP):
                    self._unstruck[vehicle.id, fault.kind] = self._line(index)

    def _fail_faults_that_never_struck(self) -> None:
        """Like an attack that was not delivered, such a fault would pass for one survived."""
        missed: defaultdict[tuple[int, FaultKind], list[str]] = defaultdict(list)
        for (vehicle, kind), line in self._unstruck.items():
            missed[line, kind].append(f"the {kind} never struck {vehicle}")
        self._expectations += [
            ExpectationResult(
                line=line, text=f"{kind} strikes", vehicles=len(found), failures=found
            )
            for (line, kind), found in missed.items()
        ]

    def _expect(self, index: int, expect: Expectation, vehicles: Sequence[Vehicle]) -> None:
        check = expectations.Check(expect, self._scenario, self._firmware, self._program.reported)
        concerned = list(filter(check.concerns, vehicles))
        failures: list[str] = []
        for vehicle in concerned:
            trial = self._latest_trial.get(vehicle.id)
            failures += check.failures(vehicle, trial)
            if trial and expect.outcome:
                trial.expected = expect.outcome
        result = ExpectationResult(
            line=self._line(index),
            text=f"{', '.join(_groups(concerned))}: {expectations.describe(expect)}",
            vehicles=len(concerned),
            failures=failures,
        )
        self._expectations.append(result)
        self._log("expect", line=result.line, text=result.text, passed=result.passed)

    def _line(self, index: int) -> int:
        return self._loaded.source.line(["steps", index])

    def _log(self, event: str, **details: Any) -> None:
        self._events.append(Event(seconds=self._seconds, event=event, details=details))


def _groups(vehicles: Sequence[Vehicle]) -> list[str]:
    return list(dict.fromkeys(vehicle.group.name for vehicle in vehicles))
