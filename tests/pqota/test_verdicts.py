"""Cases that no sound client produces, so that they cannot be staged on the real stack."""

import pytest

from attacker.api import Engagement
from attacker.goals import Runs
from ota_core.uptane.messages import Rejection
from pqota.links import LINKS
from pqota.results import Outcome
from pqota.runner.fleet import Vehicle
from pqota.runner.verdicts import Assault, Trial
from pqota.scenario.fleet import EcuSpec, Group
from vehicle_client.cycle import CycleResult
from vehicle_client.simulation.api import Beliefs, Poll, RunningImage, Traffic

EVIL = RunningImage(sha256="e" * 64, release=9)
REFUSAL = Rejection(code="bad-signature", detail="forged")


def trial_after(running, rejection=None, attacks_read=("a1",)):
    ecu = EcuSpec(hardware="brake", primary=True)
    vehicle = Vehicle(
        "car", Group(name="car", ecus=[ecu]), {"ecu": ecu}, LINKS["lte"], running={"ecu": None}
    )
    trial = Trial(Assault("a1", "malicious-image", 1, "ed25519"), vehicle)
    goal = Runs(**dict(EVIL))
    trial.begin(Engagement(hardware="brake", goal=goal, method="", foothold=None, sent=[]), None)
    poll = Poll(
        vehicle="car",
        cycle=CycleResult(rejection=rejection),
        traffic=Traffic(requests=0, bytes_down=0, bytes_up=0),
        faults_struck=[],
        attacks_read=list(attacks_read),
        running={"ecu": running},
        beliefs=Beliefs(time="2031-01-01T00:00:00Z", timestamp_version=None, root_versions={}),
    )
    vehicle.record(poll)
    trial.observe(poll)
    return trial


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
