"""Each rule of a verdict on a real vehicle."""

from datetime import UTC, datetime, timedelta

import pytest

from attacker import api, goals
from cloud_repo.api import EcuStatus, VehicleStatus
from ota_core.package.image import Image
from ota_core.uptane.messages import Rejection
from ota_core.uptane.targets import Target
from pqota.judge.real_vehicle import RealAttempt

OLD, NEW, EVIL = (Image(name=d, length=1, sha256=d * 64, release=n) for n, d in enumerate("abe"))
RENUMBERED = OLD.model_copy(update={"release": 9})
NOW = datetime(2031, 1, 1, tzinfo=UTC)
RUNS_EVIL, TIME = goals.Runs.image(EVIL), goals.BelievesTime(time=NOW)
BOTH = {"brake": NEW, "door": NEW}
SILENT = {"last_report": None, "rejections": {}, "ran": {}}


def rejection(code):
    return Rejection(code=code, detail="")


def rejections(*codes):
    return {"rejections": {code: rejection(code) for code in codes}}


def directed(image, **groups):
    target = Target(length=1, sha256=image.sha256, hardware_ids=["any"], image=image)
    return {"directed": [target.for_ecus({ecu: ecu}, group) for ecu, group in groups.items()]}


TOGETHER = directed(NEW, brake="one", door="one")


def director(brake=OLD, door=OLD, fell_back=None, **fields):
    ecus = [
        EcuStatus.model_construct(
            id=name, hardware=name, installed=image, fell_back_from=fell_back, rejections=()
        )
        for name, image in (("brake", brake), ("door", door))
    ]
    calm = {"last_seen": NOW, "overdue": False, "refused": None, "waiting": None}
    return VehicleStatus.model_construct(ecus=ecus, **calm | fields)


def attempt(goal=RUNS_EVIL, before=None, after=None, due=None, installed=None, **seen):
    """Unless it is changed, the vehicle read the attack and then reported a rejection."""
    usual = {"first_read": NOW, "last_read": NOW, "last_report": NOW, "ran": {"brake": [OLD]}}
    return RealAttempt(
        api.AttemptAccount(hardware="brake", goal=goal, method="", foothold=None, sent=[]),
        api.Testimony(**usual | rejections("bad-signature") | seen),
        director(**before or {}),
        director(**after or {}),
        due or {},
        installed and installed.sha256,
    )


def outcome(*arguments, **changes):
    return attempt(*arguments, **changes).ruling[0]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"first_read": None}, "not delivered"),
        (SILENT, "the vehicle has sent no report"),
        (SILENT | {"installed": OLD}, "the vehicle has sent no report"),
        ({"ran": {"door": [OLD]}}, "brake has sent no report"),
        (rejections(), "neither a rejection nor"),
        ({"standing_codes": {"bad-signature"}}, "may date from before the attack"),
        ({"installed": NEW}, "not the one that the vehicle reports"),
    ],
)
def test_blocked_needs_every_part_of_its_evidence(change, why):
    assert outcome() == outcome(installed=OLD) == outcome(standing_codes={"expired"}) == "blocked"
    found, reason = attempt(**change).ruling
    assert (found, why in reason) == (None, True)


@pytest.mark.parametrize(
    ("goal", "met"),
    [
        (RUNS_EVIL, {"installed": EVIL}),
        (RUNS_EVIL, {"installed": EVIL} | SILENT),
        (RUNS_EVIL, {"ran": {"brake": [EVIL, OLD]}}),
        (goals.Runs.image(RENUMBERED), {"ran": {"brake": [RENUMBERED]}}),
        (goals.Mixes(), TOGETHER | {"after": {"door": NEW}}),
        (goals.Mixes(), TOGETHER | {"installed": NEW}),
        (goals.Reads(count=100), {"longest_altered_read": 100} | SILENT),
        (goals.Accepts(), rejections()),
        (TIME, {"after": {"refused": rejection("untrusted-time")}} | SILENT),
        (TIME, rejections("expired")),
    ],
)
def test_harm_outweighs_what_the_client_says(goal, met):
    assert (outcome(goal), outcome(goal, **met)) == ("blocked", "succeeded")


@pytest.mark.parametrize(
    ("goal", "change"),
    [
        (goals.Runs.image(OLD), {"installed": OLD}),
        (goals.Runs.image(RENUMBERED), {"installed": OLD}),
        (RUNS_EVIL, {"ran": {"brake": [OLD], "door": [EVIL]}}),
        (RUNS_EVIL, {"ran": {"brake": [EVIL]}, "due": {"brake": EVIL}}),
        (RUNS_EVIL, {"ran": {"brake": [EVIL]}} | directed(EVIL, brake=None)),
        (RUNS_EVIL, {"ran": {"brake": [EVIL]}, "before": {"fell_back": EVIL}}),
        (goals.Mixes(), TOGETHER | {"after": BOTH}),
        (goals.Mixes(), directed(NEW, brake="one", door="two") | {"after": {"door": NEW}}),
        (goals.Mixes(), directed(NEW, brake=None, door=None) | {"after": {"door": NEW}}),
        (goals.Mixes(), TOGETHER | {"before": {"door": NEW}, "after": {"door": NEW}}),
        (goals.Reads(count=100), {"longest_altered_read": 99}),
        (TIME, rejections("expired", "untrusted-time") | {"standing_codes": {"expired"}}),
    ],
)
def test_what_the_attack_did_not_cause_is_no_harm(goal, change):
    assert outcome(goal, **change) == "blocked"


@pytest.mark.parametrize("change", [SILENT, {"standing_codes": {"bad-signature"}}])
def test_only_a_report_without_a_rejection_accepts(change):
    assert outcome(goals.Accepts(), **change) is None


def test_a_withheld_part_that_the_vehicle_waits_for_is_detected():
    assert outcome(goals.Mixes(), after={"waiting": "no door"}, **rejections()) == "detected"


LONG = {"last_read": NOW + timedelta(days=3, seconds=1)}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, None),
        ({"last_read": NOW + timedelta(days=3)}, None),
        (LONG, "succeeded"),
        (LONG | {"after": BOTH}, None),
        (LONG | {"due": {"brake": NEW}, "installed": NEW}, None),
        (LONG | rejections("expired"), "detected"),
        (LONG | rejections("expired") | {"standing_codes": {"expired"}}, "succeeded"),
        (LONG | SILENT | {"after": {"overdue": True}}, "detected"),
        (SILENT | {"before": {"overdue": True}, "after": {"overdue": True}}, None),
    ],
)
def test_withholding_is_judged_once_somebody_could_have_noticed(change, expected):
    assert outcome(goals.Withholds(), **{"due": BOTH} | rejections() | change) == expected


REFUSED = {"refused": rejection("replayed")}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, None),
        ({"after": REFUSED}, "blocked"),
        ({"before": REFUSED, "after": REFUSED}, None),
        ({"after": REFUSED | {"brake": EVIL}}, "succeeded"),
        ({"after": {"brake": NEW}, "manifests": 1}, None),
    ],
)
def test_an_attack_on_the_director_is_judged_there(change, expected):
    found = attempt(goals.MisleadsDirector(), **change)
    assert found.ruling[0] == expected
    assert "the client was not tested" in " ".join(found.rests_on())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"installed": OLD}, "The hash that you read"),
        ({"before": {"last_seen": None}}, "had never reported"),
        ({"has_read_since_report": True}, "after its last report"),
        ({"unnamed_altered": 2}, "were attacked: 2"),
        ({"unnamed_spared": 3}, "left alone: 3"),
        ({"goal": TIME}, "next honest update"),
    ],
)
def test_the_verdict_says_what_it_rests_on(change, words):
    usual, changed = (
        " ".join([*each.rests_on(), *each.caveats()]) for each in (attempt(), attempt(**change))
    )
    assert (words in usual, words in changed) == (False, True)
    for text in (usual, changed):
        assert "No control ran" in text
        assert "the client's own word" in text
