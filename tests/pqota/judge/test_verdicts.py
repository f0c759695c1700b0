"""Each rule of a verdict alone, with cases that no sound client on the real stack produces."""

from datetime import UTC, datetime

import pytest

from attacker import goals
from attacker.api import AttemptAccount
from cloud_repo.api import EcuStatus, VehicleStatus
from ota_core.package.image import Image
from ota_core.uptane.messages import Rejection
from pqota.judge.attacks import Assault, Trial, attack_results
from pqota.results.models import Outcome
from pqota.runner.fleet import Vehicle
from pqota.scenario.model.fleet import EcuSpec, Group
from pqota.scenario.model.links import LINKS
from vehicle_client.primary.cycle import CycleResult
from vehicle_client.simulation.api import Poll, RunningImage, Traffic, TrustedState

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


def begun(goal=RUNS_EVIL, brake=OLD, before=None, client="uptane", **engagement):
    """An attack on a vehicle whose brake and door are both due to run NEW."""
    ecus = {name: EcuSpec(hardware=name, primary=name == "brake") for name in ("brake", "door")}
    group = Group(name="car", client=client, ecus=list(ecus.values()))
    vehicle = Vehicle("car", group, ecus, LINKS["lte"], running={"brake": brake, "door": OLD})
    vehicle.latest_release = dict.fromkeys(ecus, image(NEW))
    trial = Trial(Assault("a1", "malicious-image", 1, "ed25519"), vehicle)
    fields = {"method": "", "foothold": None, "sent": [], "forged_roots": [FORGED_ROOT]}
    trial.begin(
        AttemptAccount(hardware="brake", goal=goal, **fields | engagement), before or director()
    )
    return trial


def polled(trial, brake=OLD, door=OLD, read=("a1",), beliefs=None, longest=0, **cycle):
    honest = {"time": NOW, "timestamp_version": 1, "root_versions": {}}
    poll = Poll(
        vehicle="car",
        cycle=CycleResult(**cycle),
        traffic=Traffic(requests=0, bytes_down=0, bytes_up=0),
        faults_struck=[],
        attacks_read=list(read),
        longest_altered_read=longest,
        running={"brake": brake, "door": door},
        beliefs=TrustedState(**honest | (beliefs or {})),
    )
    trial.vehicle.record(poll)
    trial.observe(poll)
    return trial


def trial_after(running, rejection=None, attacks_read=("a1",)):
    return polled(begun(), running, read=attacks_read, rejection=rejection)


def test_what_the_ecu_runs_outweighs_what_the_client_says():
    trial = trial_after(EVIL, REFUSAL)
    assert (trial.outcome, trial.problem) == ("succeeded", "it succeeded against the Uptane client")
    trial.expected = Outcome.SUCCEEDED
    assert trial.problem is None


@pytest.mark.parametrize("attacks_read", [[], ["another"]])
def test_a_rejection_of_something_else_is_no_defence(attacks_read):
    trial = trial_after(None, REFUSAL, attacks_read)
    assert (trial.outcome, trial.problem.startswith("not delivered")) == (None, True)


def test_silence_is_no_defence():
    trial = trial_after(None)
    assert (trial.outcome, "neither rejected" in trial.problem) == (None, True)


def test_a_crashed_attack_is_no_defence():
    trial = trial_after(None, REFUSAL)
    assert (trial.outcome, trial.problem) == ("blocked", None)
    trial.error = "the attack crashed"
    assert (trial.outcome, trial.problem) == (None, "the attack crashed")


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
    trial = polled(begun(brake=EVIL), brake=EVIL)
    assert (trial.outcome, "already ran" in trial.problem) == (None, True)
    assert (polled(trial, brake=EVIL, rejection=REFUSAL).outcome, trial.problem) == (
        "blocked",
        None,
    )


def test_a_rejection_that_stood_before_the_attack_is_no_defence():
    (trial := begun()).standing_rejection = REFUSAL
    assert polled(trial, rejection=REFUSAL).outcome is None


def test_harm_and_rejections_outlast_later_polls():
    assert polled(trial_after(EVIL)).outcome == "succeeded"
    assert polled(trial_after(OLD, REFUSAL)).outcome == "blocked"


def test_nothing_counts_once_the_attack_is_over():
    assert not begun().awaits_director
    trial = trial_after(OLD, REFUSAL)
    assert trial.awaits_director
    trial.is_over = True
    assert (polled(trial, brake=EVIL).outcome, trial.awaits_director) == ("blocked", False)


def test_a_control_is_meant_to_fall():
    trial = polled(begun(client="unprotected"), brake=EVIL)
    assert (trial.outcome, trial.problem) == ("succeeded", None)


@pytest.mark.parametrize("goal", [RUNS_EVIL, goals.Withholds()])
def test_a_forged_root_that_is_trusted_outweighs_any_rejection(goal):
    took_it = {"rejection": REFUSAL, "beliefs": {"root_hashes": [FORGED_ROOT]}}
    (result,) = attack_results([polled(begun(goal), NEW, NEW, **took_it)])
    assert (result.outcome, result.rejection, result.problem) == ("succeeded", None, SUCCEEDED)
    assert "trusts a Root" in result.goal
    (result,) = attack_results([polled(begun(goal), EVIL, **took_it)])
    assert result.goal == str(goal)
    assert attack_results([trial_after(OLD)])[0].goal == str(RUNS_EVIL)


def test_withholding_succeeds_until_the_operator_is_told_or_the_release_arrives():
    trial = polled(begun(goals.Withholds()), rejection=REFUSAL)
    assert (trial.outcome, "nobody has noticed" in trial.problem) == ("succeeded", True)
    for status in (director(overdue=True), director()):
        trial.consult(status)
        assert (trial.outcome, trial.problem) == ("detected", None)
    polled(trial, NEW, NEW)
    assert (trial.outcome, "no release was kept" in trial.problem) == (None, True)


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
    trial = polled(begun(before=director(**before)))
    trial.consult(director(**now))
    assert (trial.operator_told, trial.outcome) == (told, "detected" if told else None)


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
    trial = polled(begun(goals.MisleadsDirector()), brake=NEW, rejection=REFUSAL)
    for status in (director(**now), director()):
        trial.consult(status)
        assert trial.outcome == outcome


def test_the_director_is_misled_if_it_believes_in_software_where_none_runs():
    trial = polled(begun(goals.MisleadsDirector()), brake=None)
    trial.consult(director(believes=NEW))
    assert trial.outcome == "succeeded"


@pytest.mark.parametrize(("loot", "outcome"), [(NEW.sha256, "succeeded"), (None, "blocked")])
def test_an_eavesdropper_is_judged_by_its_loot(loot, outcome):
    eavesdropper, other = begun(goals.Discloses(sha256=NEW.sha256), setback=REFUSAL), begun()
    for trial in (eavesdropper, other):
        trial.inspect_loot(loot)
    assert (eavesdropper.outcome, other.delivered) == (outcome, False)


def test_an_attack_that_was_never_mounted_has_only_its_error():
    trial = Trial(begun().assault, begun().vehicle, error="no such image")
    polled(trial).consult(director(overdue=True))
    trial.inspect_loot(None)
    assert (trial.outcome, trial.problem, trial.landed) == (None, "no such image", False)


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
    (trial := begun(goal)).in_drill = True
    mended = {"brake": NEW, "door": NEW, "installed": {"brake": image(NEW)}}
    assert polled(trial, **mended | change).recovered is recovered
