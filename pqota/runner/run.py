"""Carrying out a scenario's steps."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from attacker.api import AttackOrder
from attacker.registry import attack_named
from oem_signer.api import ImageDetails, Rotation
from ota_core.errors import InvalidInput, Unavailable
from ota_core.keys.pairs import ExportableKey
from ota_core.uptane.layout import KeyRole
from ota_service.messages.errors import Conflict
from pqota.judge import expectations
from pqota.judge.attacks import Assault
from pqota.results.models import (
    ExpectationResult,
    RotationResult,
    RunResult,
    StageResult,
    StrandedEcu,
)
from pqota.runner import probes
from pqota.runner.campaigns import Rollouts
from pqota.runner.field import Field, Progress
from pqota.runner.fleet import Vehicle, lay_out_fleet
from pqota.runner.images import Firmware
from pqota.runner.placement import Placement
from pqota.runner.program import SimulatedProgram, ids
from pqota.runner.record import Record, groups
from pqota.runner.summary import summarise_run
from pqota.runner.workshop import Workshop
from pqota.scenario.loading import LoadedScenario
from pqota.scenario.model.key_sets import CLASSICAL, IDENTITY, roles_named
from pqota.scenario.model.steps import (
    STOP,
    AttackSpec,
    Expectation,
    FaultSpec,
    RecoverySpec,
    RotationSpec,
    Step,
)
from pqota.scenario.model.units import describe_duration
from pqota.stack.clients import Stack
from pqota.stack.regions import Spread, regions
from vehicle_client.simulation.api import FaultKind


def run_scenario(
    stack: Stack, loaded: LoadedScenario, progress: Progress, spread: Spread | None = None
) -> RunResult:
    fleet = lay_out_fleet(loaded.scenario)
    sizes = Counter(vehicle.group.edge for vehicle in fleet.values())
    with regions(stack, sizes, spread or Spread()) as started:
        program = SimulatedProgram(stack, Placement(started, fleet.values()))
        return _Run(loaded, Field(program, fleet, progress), progress).execute()


class _Run:
    """One cell of a scenario's matrix, in a program of its own."""

    def __init__(self, loaded: LoadedScenario, field: Field, progress: Progress) -> None:
        self._loaded = loaded
        self._scenario = loaded.scenario
        self._progress = progress
        self._firmware = Firmware(loaded)
        self._program = field.program
        self._field = field
        self._vehicles = list(self._field.fleet.values())
        self._workshop = Workshop(self._program, self._scenario, self._firmware)
        self._record = Record()
        self._log = self._record.log
        self._rollouts = Rollouts(self._program, self._record)
        self._index = 0  # of the step that is being taken
        self._unstruck: dict[tuple[str, FaultKind], int] = {}  # each with its step's line
        self._compromised: set[KeyRole] = set()  # since the last recovery
        self._quantum_has_arrived = False

    def execute(self) -> RunResult:
        try:
            self._set_up()
            for index, step in enumerate(self._scenario.steps):
                self._index = index
                if self._scenario.takes(step):
                    self._take(step, [each for each in self._vehicles if step.selects(each.group)])
            self._field.debrief()
            self._record.encrypted = self._program.encrypted_releases()
            self._fail_faults_that_never_struck()
            return summarise_run(self._loaded, self._field, self._firmware, self._record)
        except Unavailable:
            # Name the service that is down, not one that depends on it.
            self._program.stack.check_health()
            raise
        finally:
            self._program.dismantle()

    def _set_up(self) -> None:
        self._progress("making keys")
        self._program.create(self._scenario.signing)
        self._log("program", id=self._program.id)
        flashed = [ecu.runs for group in self._scenario.fleet for ecu in group.ecus if ecu.runs]
        for name in dict.fromkeys(flashed):
            self._publish(name)
            self._workshop.stock(name)
        if not any(step.attack or step.stage for step in self._scenario.steps):
            for attacker in self._program.placement.attackers:
                attacker.send("PUT", f"{self._program.path}/indifference")
        for done in self._workshop.build_and_enrol(self._vehicles):
            self._progress(f"{done:,} of {len(self._vehicles):,} vehicles are enrolled")
        self._poll(self._vehicles)

    def _take(self, step: Step, vehicles: Sequence[Vehicle]) -> None:
        if not step.expect:
            vehicles = [each for each in vehicles if not each.is_retired]
        if step.wait:
            self._wait(step.wait, vehicles, renew=step.renew)
        elif not vehicles:
            return  # it is for another cell of the matrix
        elif step.release:
            self._release(step.release, vehicles)
        elif step.campaign or step.steer:
            self._campaign(step, vehicles)
        elif step.attack:
            self._attack(step.attack, vehicles)
        elif step.fault:
            self._fault(step.fault, vehicles)
        elif step.expect:
            self._expect(step.expect, vehicles)
        elif step.rotate:
            self._rotate(step.rotate)
        elif step.recover:
            self._recover(step.recover)
        elif step.stage:
            self._stage(step.stage)
        elif step.revoke:
            refused = self._program.revoke_classical_identities().would_strand
            self._log("revoke", ecus=[each.ecu for each in refused])
        elif step.quantum:
            self._quantum_has_arrived = True
            self._log("quantum")
        else:
            try:
                self._handle(step, vehicles)
            except Conflict as refusal:
                self._fail(self._line, "the Director admits the keys", [str(refusal)])

    def _handle(self, step: Step, vehicles: Sequence[Vehicle]) -> None:
        if step.swap:
            if step.swap.runs:
                self._workshop.stock(step.swap.runs)
            self._workshop.swap(step.swap, vehicles)
            self._log("swap", hardware=step.swap.hardware, groups=groups(vehicles))
        elif step.retire:
            for vehicle in vehicles:
                self._program.retire(vehicle)
            self._log("retire", groups=groups(vehicles))
        elif step.enrol:
            for vehicle in vehicles:
                self._workshop.enrol_again(vehicle)
            self._log("enrol", groups=groups(vehicles))
        else:
            for vehicle in vehicles:
                vehicle.is_parked = bool(step.park)
            self._log("park" if step.park else "unpark", groups=groups(vehicles))

    def _publish(self, name: str) -> None:
        if name in self._record.published:
            return
        self._progress(f"signing {name}")
        spec, digest = self._scenario.images[name], self._scenario.digest
        details = ImageDetails(
            hardware_id=spec.hardware,
            release=spec.release,
            label=spec.label,
            digest=digest,
            encrypted=spec.encrypted,
        )
        target = self._program.publish(name, details, self._firmware.chunks(name))
        if target.image != self._firmware.images[name]:
            raise InvalidInput(f"the file of {name!r} changed during the run")
        self._record.published[name] = target
        self._log("publish", image=name, package_sha256=target.sha256, bytes=target.length)

    def _release(self, names: Sequence[str], vehicles: Sequence[Vehicle]) -> None:
        for name in names:
            self._publish(name)
            self._log("release", image=name, groups=groups(vehicles))
        self._program.assign(names, vehicles)
        self._await(names, vehicles)

    def _campaign(self, step: Step, vehicles: Sequence[Vehicle]) -> None:
        for name in step.released:
            self._publish(name)
        try:
            if step.campaign:
                hardware = [self._scenario.images[name].hardware for name in step.released]
                fitting = [each for each in vehicles if any(map(each.group.has, hardware))]
                self._rollouts.start(step.campaign, fitting or vehicles)  # if none fits, it refuses
                self._await(step.released, vehicles)
            elif step.steer and (latest := self._rollouts.latest):
                self._rollouts.steer(step.steer, latest)
        except Conflict as refusal:
            self._fail(self._line, "the repository takes this step", [str(refusal)])

    def _await(self, names: Sequence[str], vehicles: Sequence[Vehicle]) -> None:
        images = {self._scenario.images[n].hardware: self._firmware.images[n] for n in names}
        for vehicle in vehicles:
            if any(map(vehicle.group.has, images)):
                vehicle.latest_release = images

    def _wait(self, duration: int, vehicles: Sequence[Vehicle], *, renew: bool) -> None:
        """A group polls at each multiple of its interval."""
        record, end = self._record, self._record.seconds + duration
        for vehicle in vehicles:
            vehicle.begin_wait()
        driven = [vehicle for vehicle in vehicles if not vehicle.is_parked]
        intervals = {vehicle.group.poll for vehicle in driven}
        while record.seconds < end:
            next_polls = [(record.seconds // interval + 1) * interval for interval in intervals]
            record.seconds = min([end, *next_polls])
            self._program.set_clock(record.seconds, renew=renew)
            self._rollouts.watch()
            self._poll([vehicle for vehicle in driven if not record.seconds % vehicle.group.poll])
            self._rollouts.watch()
            self._field.consult_director()

    def _poll(self, vehicles: Sequence[Vehicle]) -> None:
        seconds = self._record.seconds
        when = f"after {describe_duration(seconds)}" if seconds else "first check-in"
        # The first check-in is at the factory, on a sound link.
        seed = f"{self._scenario.seed} {seconds}" if seconds else None
        for poll in self._field.poll(vehicles, when, seed):
            for kind in poll.faults_struck:
                self._unstruck.pop((poll.vehicle, kind))
            self._record.log_poll(poll, self._signing)

    def _attack(self, attack: AttackSpec, vehicles: Sequence[Vehicle]) -> None:
        attack_id = f"step-{self._index + 1}"
        self._log("attack", id=attack_id, kind=attack.kind, groups=groups(vehicles))
        self._field.stop_attacks(vehicles)
        if attack.kind == STOP:
            return
        payload = attack.image if attack_named(attack.kind).image == "payload" else None
        if payload:
            path = f"{self._program.path}/payloads"
            for attacker in self._program.placement.attackers:
                attacker.upload(path, self._firmware.chunks(payload))
        described, stolen = self._steal(attack)
        listens = attack_named(attack.kind).keys == "x25519"
        x25519_keys: dict[str, list[str]] = {}
        if listens and self._quantum_has_arrived:
            described, x25519_keys = ["every X25519 key"], self._program.x25519_keys()
        assault = Assault(attack_id, attack.kind, self._line, self._signing, described)
        for group in self._scenario.fleet:
            victims = [vehicle for vehicle in vehicles if vehicle.group is group]
            if victims and (hardware := self._scenario.hardware_under_attack(self._index, group)):
                image = None if payload else attack.image
                if listens and not image:  # or it would open an older one, if this is not sent yet
                    sent = self._scenario.images_sent(self._index, group)
                    image = [n for n in sent if self._scenario.images[n].hardware == hardware][-1]
                order = AttackOrder(
                    kind=attack.kind,
                    vehicles=ids(victims),
                    hardware=hardware,
                    image=image,
                    payload=self._firmware.images[payload].sha256 if payload else None,
                    stolen_keys=[key.to_pem() for key in stolen],
                    x25519_keys=x25519_keys,
                )
                self._field.mount(assault, order)

    def _steal(self, attack: AttackSpec) -> tuple[list[str], list[ExportableKey]]:
        """The attacker is given these keys and no others."""
        if attack_named(attack.kind).keys == "classical" or attack.keys == [CLASSICAL]:
            self._compromised = set(KeyRole)
            return ["every classical key"], self._program.keys.classical()
        roles = roles_named(attack.keys or ())
        self._compromised.update(roles)
        described = [f"{each} (retired)" if attack.retired else each for each in attack.keys or ()]
        return described, self._program.keys.stolen(roles, retired=attack.retired)

    def _rotate(self, spec: RotationSpec) -> None:
        rotation = Rotation(
            roles=roles_named(spec.keys),
            suite=spec.to,
            identities=IDENTITY in spec.keys,
            dry_run=spec.dry_run,
            strand=spec.strand,
        )
        self._publish_rotation(rotation, spec.keys)

    def _recover(self, spec: RecoverySpec) -> None:
        """The drill: the attacker leaves, its keys are replaced, a release shows who is back."""
        self._log("recover")
        self._field.stop_attacks(self._vehicles)
        roles, self._compromised = sorted(self._compromised), set()
        rotation = Rotation(roles=roles, suite=spec.to, reset_floors=True, strand=spec.strand)
        self._publish_rotation(rotation, roles)
        self._release(spec.image, self._vehicles)
        for trial in self._field.latest_trial.values():
            trial.in_drill, trial.recovered = True, False

    def _publish_rotation(self, rotation: Rotation, keys: Sequence[str]) -> None:
        self._progress("rotating keys")
        report = self._program.rotate(rotation)
        result = RotationResult(
            line=self._line,
            seconds=self._record.seconds,
            keys=list(keys),
            to=rotation.suite,
            published=report.published,
            would_strand=[StrandedEcu(**dict(each)) for each in report.would_strand],
        )
        self._record.rotations.append(result)
        self._log("rotate", **result.model_dump(exclude={"line", "seconds"}))
        if not report.published and not rotation.dry_run:
            failures = [
                f"it would strand {each.ecu}: {each.reason}" for each in result.would_strand
            ]
            text = "the rotation strands nobody, or has 'strand: true'"
            self._fail(self._line, text, failures)

    def _stage(self, name: str) -> None:
        release = 1 + max((image.release for image in self._firmware.images.values()), default=0)
        stage = StageResult(
            name=name,
            seconds=self._record.seconds,
            signing=self._signing,
            quantum_attacker=self._quantum_has_arrived,
            vehicles=probes.standings(self._field, release, self._progress),
        )
        self._record.stages.append(stage)
        self._log("stage", name=name)

    def _fault(self, fault: FaultSpec, vehicles: Sequence[Vehicle]) -> None:
        self._log("fault", **fault.model_dump(exclude_none=True), groups=groups(vehicles))
        self._workshop.inflict(fault, vehicles)
        if fault.kind in (FaultKind.POWER_CUT, FaultKind.LINK_DROP):
            self._unstruck |= {(vehicle.id, fault.kind): self._line for vehicle in vehicles}

    def _fail_faults_that_never_struck(self) -> None:
        """Like an attack that was not delivered, such a fault would pass for one survived."""
        missed: defaultdict[tuple[int, FaultKind], list[str]] = defaultdict(list)
        for (vehicle, kind), line in self._unstruck.items():
            missed[line, kind].append(f"the {kind} never struck {vehicle}")
        for (line, kind), found in missed.items():
            self._fail(line, f"{kind} strikes", found)

    def _fail(self, line: int, text: str, failures: list[str]) -> None:
        result = ExpectationResult(line=line, text=text, vehicles=len(failures), failures=failures)
        self._record.expectations.append(result)

    def _expect(self, expect: Expectation, vehicles: Sequence[Vehicle]) -> None:
        record = self._record
        if expect.campaign:
            self._conclude(self._rollouts.check(expect.campaign, self._line))
            if expect.model_fields_set == {"campaign"}:
                return
        check = expectations.Check(
            expect,
            self._scenario,
            self._firmware,
            self._program.reported,
            record.stages[-1] if record.stages else None,
            record.rotations[-1] if record.rotations else None,
        )
        concerned = list(filter(check.concerns, vehicles))
        failures: list[str] = []
        for vehicle in concerned:
            trial = self._field.latest_trial.get(vehicle.id)
            failures += check.failures(vehicle, trial)
            if trial and expect.outcome:
                trial.expected = expect.outcome
        text = f"{', '.join(groups(concerned))}: {expectations.describe(expect)}"
        result = ExpectationResult(
            line=self._line, text=text, vehicles=len(concerned), failures=failures
        )
        self._conclude(result)

    def _conclude(self, result: ExpectationResult) -> None:
        self._record.expectations.append(result)
        self._log("expect", line=result.line, text=result.text, passed=result.passed)

    @property
    def _line(self) -> int:
        return self._loaded.source.line(["steps", self._index])

    @property
    def _signing(self) -> str:
        return str(self._program.keys.suite())
