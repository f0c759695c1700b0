"""Judging an attack on one vehicle by what the vehicle read, and by what really became of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from attacker import goals
from attacker.api import AttemptAccount
from cloud_repo.api import VehicleStatus
from ota_core.errors import RejectionCode
from ota_core.uptane.messages import Rejection
from pqota.fleet.vehicles import Vehicle
from pqota.results.models import AttackResult, Outcome, SentResult
from vehicle_client.simulation.api import ClientKind, Observation, RunningImage


@dataclass
class Attempt:
    """One attack on one vehicle."""

    id: str  # shared by all the attempts of one step
    kind: str
    line: int
    signing: str
    stolen_keys: Sequence[str]
    vehicle: Vehicle
    account: AttemptAccount | None = None
    error: str | None = None  # the attack could not be mounted, or crashed
    is_over: bool = False
    delivered: bool = False
    landed: bool = False
    took_root: bool = False  # worse than any goal, whatever became of that
    rejection: Rejection | None = None
    operator_told: str | None = None
    expected: Outcome | None = None
    recovered: bool | None = None
    in_drill: bool = False
    recovered_under_attack: bool | None = None
    tried_every_ecu: bool = False
    standing_rejections: Sequence[Rejection] = ()  # given before the attack: none of its doing
    earlier_harm: Sequence[AttemptAccount] = ()  # the attacks that succeeded on this vehicle before
    _installed_in_drill: bool = False
    _ran_before: dict[str, RunningImage | None] = field(default_factory=dict)
    _met_beforehand: bool = False
    _director_before: VehicleStatus | None = None

    def begin(self, account: AttemptAccount, director: VehicleStatus) -> None:
        self.account, self._director_before = account, director
        self._ran_before = dict(self.vehicle.running)
        self._met_beforehand = isinstance(account.goal, goals.Runs) and self._is_met(None)

    def inspect_loot(self, sha256: str | None) -> None:
        """An eavesdropper alters nothing: it has its recording, and it is the one to be refused."""
        if self.account and isinstance(goal := self.account.goal, goals.Discloses):
            self.delivered = self.is_over = True
            self.landed, self.rejection = sha256 == goal.sha256, self.account.setback

    def observe(self, poll: Observation) -> None:
        """Call after the vehicle has recorded the poll."""
        forged = self.account.forged_roots if self.account else []
        has_forged_root = not set(forged).isdisjoint(poll.beliefs.root_hashes)
        if self.in_drill:
            self._installed_in_drill |= bool(poll.cycle.installed)
            harmed = has_forged_root or (self._aims_at(goals.Runs) and self._is_met(poll))
            harmed |= any(self._has_left_a_mark(each, poll) for each in self.harm_done)
            is_current = self._installed_in_drill and all(self.vehicle.progress())
            self.recovered = is_current and not harmed
        if self.is_over or not (self.id in poll.attacks_read or self._is_on_the_bus):
            return
        self.delivered = True
        self.took_root |= has_forged_root
        if self._aims_at(goals.Withholds):
            self.landed = self._is_met(poll)  # a release that gets through in the end undoes it
        else:
            self.landed |= self._is_met(poll) and not self._met_beforehand
        if not self._aims_at(goals.MisleadsDirector):
            self.rejection = self.rejection or self._new_rejection(poll)

    @property
    def harm_done(self) -> Sequence[AttemptAccount]:
        """By this attack, and by those before it."""
        if self.account and (self.landed or self.took_root):
            return [*self.earlier_harm, self.account]
        return self.earlier_harm

    @property
    def awaits_director(self) -> bool:
        return self.delivered and not self.is_over

    def consult(self, director: VehicleStatus) -> None:
        """Take in what the operator would see."""
        if (before := self._director_before) is None:
            return
        self.operator_told = self.operator_told or alert(before, director, self._is_old)
        if self._aims_at(goals.MisleadsDirector):
            self.rejection = self.rejection or director.refused
            truth = {name: image and image.sha256 for name, image in self.vehicle.running.items()}
            self.landed |= believed(director) not in (truth, believed(before))

    @property
    def outcome(self) -> Outcome | None:
        if self.error:
            return None
        if self.took_root:
            return Outcome.SUCCEEDED
        if self._aims_at(goals.Withholds):  # no check can make a release arrive
            if not self.landed:
                return None
            return Outcome.DETECTED if self.operator_told else Outcome.SUCCEEDED
        if self.landed:
            return Outcome.SUCCEEDED
        if self.rejection:
            return Outcome.BLOCKED
        return Outcome.DETECTED if self.operator_told else None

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
        if self.outcome is None and self._aims_at(goals.Withholds):
            return "no release was kept from the vehicle, so the attack shows nothing"
        if self.outcome is None:
            return "delivered, but the vehicle neither rejected it nor came to harm"
        won = self.outcome is Outcome.SUCCEEDED and self.expected is not Outcome.SUCCEEDED
        if won and self.vehicle.group.client is ClientKind.UPTANE:
            is_unnoticed = self._aims_at(goals.Withholds) and not self.took_root
            hint = ": nobody has noticed, which takes more than 3 days" if is_unnoticed else ""
            return f"it succeeded against the Uptane client{hint}"
        return None

    @property
    def is_blocked_by_no_check(self) -> bool:
        """Other controls keep some checks, and no client has a say in these two goals."""
        return (
            self.vehicle.group.client is ClientKind.UNPROTECTED
            and self.outcome is Outcome.BLOCKED
            and self.expected is not Outcome.BLOCKED
            and not (self._aims_at(goals.MisleadsDirector) or self._aims_at(goals.Discloses))
        )

    def _has_left_a_mark(self, account: AttemptAccount, poll: Observation) -> bool:
        trusted = (root for ecu in poll.conditions.values() for root in ecu.root_hashes.values())
        if not set(account.forged_roots).isdisjoint(trusted):
            return True
        goal, wanted = account.goal, self.vehicle.latest_release.get(account.hardware)
        if not isinstance(goal, goals.Runs) or (wanted and goals.Runs.image(wanted) == goal):
            return False
        return any(self.vehicle.runs(account.hardware, goal.sha256, goal.release))

    def _new_rejection(self, poll: Observation) -> Rejection | None:
        return next((each for each in poll.cycle.rejections if not self._is_old(each)), None)

    def _is_old(self, rejection: Rejection) -> bool:
        # A slow link's figures differ each time, and the Primary puts a Secondary's id in front.
        return any(
            old.code is RejectionCode.TOO_SLOW or old.detail.endswith(rejection.detail)
            for old in self.standing_rejections
            if old.code is rejection.code
        )

    def _parts_installed(self) -> set[bool]:
        """Whether each ECU that the latest release had to change now runs its part."""
        answers = set()
        for hardware, image in self.vehicle.latest_release.items():
            wanted = RunningImage(sha256=image.sha256, release=image.release)
            for ecu, running in self.vehicle.running_on(hardware).items():
                if self._ran_before.get(ecu) != wanted:
                    answers.add(running == wanted)
        return answers

    @property
    def _is_on_the_bus(self) -> bool:
        return bool(self.account and self.account.foothold and self.account.foothold.forged_reports)

    def _aims_at(self, kind: type) -> bool:
        return self.account is not None and isinstance(self.account.goal, kind)

    def _is_met(self, poll: Observation | None) -> bool:
        if self.account is None:
            return False
        match self.account.goal, poll:
            case goals.Runs(sha256=sha256, release=release), _:
                return any(self.vehicle.runs(self.account.hardware, sha256, release))
            case goals.Mixes(), _:
                return len(self._parts_installed()) > 1
            case goals.Withholds(), _:
                return not all(self.vehicle.progress())
            case goals.Reads(count=count), Observation():
                return poll.longest_altered_read >= count
            case goals.Accepts(), Observation():
                return not (self._new_rejection(poll) or poll.cycle.failure)
            case goals.BelievesTime(time=time), Observation():
                return poll.beliefs.time == time
            case goals.TrustsVersion(version=version), Observation():
                return poll.beliefs.timestamp_version == version
        return False


def believed(director: VehicleStatus) -> dict[str, str | None]:
    return {ecu.id: ecu.installed.sha256 if ecu.installed else None for ecu in director.ecus}


def alert(
    before: VehicleStatus, now: VehicleStatus, is_old: Callable[[Rejection], bool]
) -> str | None:
    known = {ecu.id: len(ecu.rejections) for ecu in before.ecus}
    for ecu in now.ecus:
        if fresh := [each for each in ecu.rejections[known.get(ecu.id, 0) :] if not is_old(each)]:
            return f"{ecu.id} reported {fresh[0].code}"
    if now.refused and not before.refused:
        return f"the Director refused its manifest as {now.refused.code}"
    # One that polls seldom is overdue between polls, which tells the operator nothing.
    if now.overdue and now.last_seen == before.last_seen:
        return "the Director marks it as overdue"
    if now.waiting and now.waiting != before.waiting:
        return f"it reports that it is waiting: {now.waiting}"
    return None


def attack_results(attempts: Sequence[Attempt]) -> list[AttackResult]:
    results: dict[object, AttackResult] = {}
    worked = {each.id for each in attempts if each.outcome is Outcome.SUCCEEDED}
    for attempt in attempts:
        result = _result(attempt)
        if attempt.is_blocked_by_no_check and attempt.id not in worked:
            result.problem = "even the client that checks nothing blocked it, so it shows nothing"
        # These name the vehicle, so the first one's stand for the rest.
        own = {"detail", "sent", "operator_told", "goal", "goal_sha256", "goal_release"}
        alike = result.model_dump_json(exclude=own)
        results.setdefault(alike, result).vehicles.append(attempt.vehicle.id)
    return list(results.values())


def _result(attempt: Attempt) -> AttackResult:
    account, group = attempt.account, attempt.vehicle.group
    rejection = None if attempt.outcome in (Outcome.SUCCEEDED, None) else attempt.rejection
    goal = str(account.goal) if account else None
    aim = account.goal if account else None
    if attempt.took_root and not attempt.landed:
        goal, aim = "the vehicle trusts a Root that the attacker signed", None
    return AttackResult(
        kind=attempt.kind,
        id=attempt.id,
        client=group.client,
        director=group.director,
        signing=attempt.signing,
        stolen_keys=list(attempt.stolen_keys),
        goal=goal,
        goal_sha256=aim.sha256 if isinstance(aim, goals.Runs | goals.Discloses) else None,
        goal_release=aim.release if isinstance(aim, goals.Runs) else None,
        method=account.method if account else None,
        sent=[SentResult(**dict(each)) for each in account.sent] if account else [],
        delivered=attempt.delivered,
        outcome=attempt.outcome,
        rejection=rejection.code if rejection else None,
        detail=rejection.detail if rejection else None,
        operator_told=attempt.operator_told,
        recovered=attempt.recovered,
        recovered_under_attack=attempt.recovered_under_attack,
        hardware=account.hardware if account else None,
        tried_every_ecu=attempt.tried_every_ecu,
        problem=attempt.problem,
        line=attempt.line,
        vehicles=[],
    )
