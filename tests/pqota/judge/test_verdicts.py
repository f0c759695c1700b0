"""Each rule of a verdict alone, with cases that no sound client on the real stack produces."""

from datetime import UTC, datetime

import pytest

from attacker import goals
from attacker.api import AttemptAccount
from cloud_repo.api import EcuStatus, VehicleStatus
from ota_core.package.image import Image
from ota_core.uptane.messages import Rejection
from pqota.fleet.vehicles import Vehicle
from pqota.judge.attacks import Attempt, attack_results
from pqota.results.models import Outcome
from pqota.scenario.model.fleet import EcuSpec, Group
from pqota.scenario.model.links import LINKS
from vehicle_client.primary.cycle import CycleResult, EcuRejection
from vehicle_client.simulation.api import Observation, RunningImage, Traffic, TrustedState

OLD, NEW, EVIL = (RunningImage(sha256=d * 64, release=n) for n, d in enumerate("abe"))
RUNS_EVIL = goals.Runs(**dict(EVIL))
REFUSAL = Rejection(code="bad-signature", detail="forged")
NOW, LATER = datetime(2031, 1, 1, tzinfo=UTC), datetime(2032, 1, 1, tzinfo=UTC)
FORGED_ROOT = "f" * 64
SUCCEEDED = "it succeeded against the Uptane client"


def image(running):
    return Image(name="image", length=1, label="", **dict(running))


def director(believes=OLD, rejections=(), **fields):
    ecus = [
        EcuStatus.model_construct(id="brake", installed=image(believes), rejections=rejections),
        EcuStatus.model_construct(id="door", installed=image(OLD), rejections=()),
    ]
    calm = {"last_seen": NOW, "overdue": False, "refused": None, "waiting": None}
    return VehicleStatus.model_construct(ecus=ecus, **calm | fields)


def begun(goal=RUNS_EVIL, brake=OLD, before=None, client="uptane", **account):
    """An attack on a vehicle whose brake and door are both due to run NEW."""
    ecus = {name: EcuSpec(hardware=name, primary=name == "brake") for name in ("brake", "door")}
    group = Group(name="car", client=client, ecus=list(ecus.values()))
    vehicle = Vehicle("car", group, ecus, LINKS["lte"], running={"brake": brake, "door": OLD})
    vehicle.latest_release = dict.fromkeys(ecus, image(NEW))
    attempt = Attempt("a1", "malicious-image", 1, "ed25519", (), vehicle)
    fields = {"method": "", "foothold": None, "sent": [], "forged_roots": [FORGED_ROOT]}
    attempt.begin(
        AttemptAccount(hardware="brake", goal=goal, **fields | account), before or director()
    )
    return attempt


def polled(attempt, brake=OLD, door=OLD, read=("a1",), beliefs=None, longest=0, **cycle):
    honest = {"time": NOW, "timestamp_version": 1, "root_versions": {}}
    if rejection := cycle.get("rejection"):
        cycle["rejections"] = [EcuRejection(by="brake", **dict(rejection))]
    poll = Observation(
        vehicle="car",
        cycle=CycleResult(**cycle),
        traffic=Traffic(requests=0, bytes_down=0, bytes_up=0),
        faults_struck=[],
        attacks_read=list(read),
        longest_altered_read=longest,
        running={"brake": brake, "door": door},
        beliefs=TrustedState(**honest | (beliefs or {})),
    )
    attempt.vehicle.record(poll)
    attempt.observe(poll)
    return attempt


def attempt_after(running, rejection=None, attacks_read=("a1",)):
    return polled(begun(), running, read=attacks_read, rejection=rejection)


def test_what_the_ecu_runs_outweighs_what_the_client_says():
    attempt = attempt_after(EVIL, REFUSAL)
    assert (attempt.outcome, attempt.problem) == (
        "succeeded",
        "it succeeded against the Uptane client",
    )
    attempt.expected = Outcome.SUCCEEDED
    assert attempt.problem is None


@pytest.mark.parametrize("attacks_read", [[], ["another"]])
def test_a_rejection_of_something_else_is_no_defence(attacks_read):
    attempt = attempt_after(None, REFUSAL, attacks_read)
    assert (attempt.outcome, attempt.problem.startswith("not delivered")) == (None, True)


def test_silence_is_no_defence():
    attempt = attempt_after(None)
    assert (attempt.outcome, "neither rejected" in attempt.problem) == (None, True)


def test_a_crashed_attack_is_no_defence():
    attempt = attempt_after(None, REFUSAL)
    assert (attempt.outcome, attempt.problem) == ("blocked", None)
    attempt.error = "the attack crashed"
    assert (attempt.outcome, attempt.problem) == (None, "the attack crashed")


@pytest.mark.parametrize(
    ("goal", "met", "missed"),
    [
        (RUNS_EVIL, {"brake": EVIL}, {"door": EVIL}),
        (goals.Mixes(), {"brake": NEW}, {"brake": NEW, "door": NEW}),
        (goals.Mixes(), {"door": NEW}, {}),
        (goals.Withholds(), {"brake": NEW}, {"brake": NEW, "door": NEW}),
        (goals.Reads(count=100), {"longest": 100}, {"longest": 99}),
        (goals.Accepts(), {}, {"rejection": REFUSAL}),
        (goals.Accepts(), {}, {"failure": "no answer"}),
        (goals.BelievesTime(time=LATER), {"beliefs": {"time": LATER}}, {}),
        (goals.TrustsVersion(version=9), {"beliefs": {"timestamp_version": 9}}, {}),
    ],
)
def test_each_goal_is_judged_by_what_became_of_the_vehicle(goal, met, missed):
    assert polled(begun(goal), **met).outcome == "succeeded"
    assert not polled(begun(goal), **missed).landed


def test_a_part_that_was_there_before_the_attack_makes_no_mix():
    assert not polled(begun(goals.Mixes(), brake=NEW), brake=NEW).landed


def test_harm_that_was_there_before_is_none_of_the_attacks_doing():
    attempt = polled(begun(brake=EVIL), brake=EVIL)
    assert (attempt.outcome, "already ran" in attempt.problem) == (None, True)
    assert (polled(attempt, brake=EVIL, rejection=REFUSAL).outcome, attempt.problem) == (
        "blocked",
        None,
    )


def test_a_rejection_that_stood_before_the_attack_is_no_defence():
    (attempt := begun()).standing_rejections = [REFUSAL]
    assert polled(attempt, rejection=REFUSAL).outcome is None


def test_harm_and_rejections_outlast_later_polls():
    assert polled(attempt_after(EVIL)).outcome == "succeeded"
    assert polled(attempt_after(OLD, REFUSAL)).outcome == "blocked"


def test_nothing_counts_once_the_attack_is_over():
    assert not begun().awaits_director
    attempt = attempt_after(OLD, REFUSAL)
    assert attempt.awaits_director
    attempt.is_over = True
    assert (polled(attempt, brake=EVIL).outcome, attempt.awaits_director) == ("blocked", False)


def test_a_control_is_meant_to_fall():
    attempt = polled(begun(client="unprotected"), brake=EVIL)
    assert (attempt.outcome, attempt.problem) == ("succeeded", None)


@pytest.mark.parametrize(
    ("client", "expected", "another", "fails"),
    [
        ("unprotected", None, OLD, True),
        ("unprotected", Outcome.BLOCKED, OLD, False),
        ("unprotected", None, EVIL, False),
        ("signed-package", None, OLD, False),
    ],
)
def test_an_attack_that_no_check_was_needed_for_fails_the_run(client, expected, another, fails):
    (control := polled(begun(client=client), rejection=REFUSAL)).expected = expected
    result = attack_results([control, attempt_after(another, REFUSAL)])[0]
    assert (result.outcome, "shows nothing" in (result.problem or "")) == ("blocked", fails)


@pytest.mark.parametrize("goal", [goals.MisleadsDirector(), goals.Discloses(sha256=NEW.sha256)])
def test_a_weak_client_is_no_control_for_the_director_or_for_encryption(goal):
    attempt = polled(begun(goal, client="unprotected", setback=REFUSAL))
    attempt.consult(director(refused=REFUSAL))
    attempt.inspect_loot(None)
    (result,) = attack_results([attempt])
    assert (result.outcome, result.problem) == ("blocked", None)


@pytest.mark.parametrize("goal", [RUNS_EVIL, goals.Withholds()])
def test_a_forged_root_that_is_trusted_outweighs_any_rejection(goal):
    took_it = {"rejection": REFUSAL, "beliefs": {"root_hashes": [FORGED_ROOT]}}
    (result,) = attack_results([polled(begun(goal), NEW, NEW, **took_it)])
    assert (result.outcome, result.rejection, result.problem) == ("succeeded", None, SUCCEEDED)
    assert "trusts a Root" in result.goal
    (result,) = attack_results([polled(begun(goal), EVIL, **took_it)])
    assert result.goal == str(goal)
    assert attack_results([attempt_after(OLD)])[0].goal == str(RUNS_EVIL)


def test_withholding_succeeds_until_the_operator_is_told_or_the_release_arrives():
    attempt = polled(begun(goals.Withholds()), rejection=REFUSAL)
    assert (attempt.outcome, "nobody has noticed" in attempt.problem) == ("succeeded", True)
    for status in (director(overdue=True), director()):
        attempt.consult(status)
        assert (attempt.outcome, attempt.problem) == ("detected", None)
    polled(attempt, NEW, NEW)
    assert (attempt.outcome, "no release was kept" in attempt.problem) == (None, True)


@pytest.mark.parametrize(
    ("before", "now", "told"),
    [
        ({}, {"rejections": [REFUSAL]}, "brake reported bad-signature"),
        ({"rejections": [REFUSAL]}, {"rejections": [REFUSAL]}, None),
        ({}, {"refused": REFUSAL}, "the Director refused its manifest as bad-signature"),
        ({"refused": REFUSAL}, {"refused": REFUSAL}, None),
        ({}, {"overdue": True}, "the Director marks it as overdue"),
        ({}, {"overdue": True, "last_seen": LATER}, None),
        ({}, {"waiting": "no room"}, "it reports that it is waiting: no room"),
        ({"waiting": "no room"}, {"waiting": "no room"}, None),
        ({"waiting": "no room"}, {}, None),
    ],
)
def test_only_news_tells_the_operator_anything(before, now, told):
    attempt = polled(begun(before=director(**before)))
    attempt.consult(director(**now))
    assert (attempt.operator_told, attempt.outcome) == (told, "detected" if told else None)


@pytest.mark.parametrize(
    ("now", "outcome"),
    [
        ({"believes": EVIL}, "succeeded"),
        ({"believes": NEW}, None),
        ({"believes": OLD}, None),
        ({"refused": REFUSAL}, "blocked"),
    ],
)
def test_an_attack_on_the_director_is_judged_at_the_director(now, outcome):
    attempt = polled(begun(goals.MisleadsDirector()), brake=NEW, rejection=REFUSAL)
    for status in (director(**now), director()):
        attempt.consult(status)
        assert attempt.outcome == outcome


def test_the_director_is_misled_if_it_believes_in_software_where_none_runs():
    attempt = polled(begun(goals.MisleadsDirector()), brake=None)
    attempt.consult(director(believes=NEW))
    assert attempt.outcome == "succeeded"


@pytest.mark.parametrize(("loot", "outcome"), [(NEW.sha256, "succeeded"), (None, "blocked")])
def test_an_eavesdropper_is_judged_by_its_loot(loot, outcome):
    eavesdropper, other = begun(goals.Discloses(sha256=NEW.sha256), setback=REFUSAL), begun()
    for attempt in (eavesdropper, other):
        attempt.inspect_loot(loot)
    assert (eavesdropper.outcome, other.delivered) == (outcome, False)


def test_an_attack_that_was_never_mounted_has_only_its_error():
    attempt = Attempt(
        "a1", "malicious-image", 1, "ed25519", (), begun().vehicle, error="no such image"
    )
    polled(attempt).consult(director(overdue=True))
    attempt.inspect_loot(None)
    assert (attempt.outcome, attempt.problem, attempt.landed) == (None, "no such image", False)


@pytest.mark.parametrize(
    ("goal", "change", "recovered"),
    [
        (RUNS_EVIL, {}, True),
        (goals.Accepts(), {}, True),
        (RUNS_EVIL, {"installed": {}}, False),
        (RUNS_EVIL, {"door": OLD}, False),
        (RUNS_EVIL, {"beliefs": {"root_hashes": [FORGED_ROOT]}}, False),
        (goals.Runs(**dict(NEW)), {}, False),
    ],
)
def test_recovery_is_a_whole_new_release_and_no_harm_left(goal, change, recovered):
    (attempt := begun(goal)).in_drill = True
    mended = {"brake": NEW, "door": NEW, "installed": {"brake": image(NEW)}}
    assert polled(attempt, **mended | change).recovered is recovered
