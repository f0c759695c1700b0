"""A blocked attack that was not seen to work says so, wherever its verdict stands."""

from xml.etree import ElementTree

import pytest

from pqota.judge.controls import Doubt, control_caveats, doubts
from pqota.report.junit import render_junit
from support.reports import Page, attack, results_of, run_of, terminal, verdict

HELD, NONE = Doubt.CONTROL_HELD, Doubt.NO_CONTROL
BLOCKED = attack("blocked")


def bare(outcome, **fields):
    return attack(outcome, client="unprotected", **fields)


def run_with(*attacks):
    return run_of(attacks=attacks, caveats=control_caveats(attacks))


@pytest.mark.parametrize(
    ("others", "doubt"),
    [
        ([], NONE),
        ([bare("succeeded")], None),
        ([bare("succeeded"), attack("blocked", client="signed-package")], None),
        ([attack("succeeded", director="lax")], None),
        ([attack("succeeded")], None),
        ([bare("blocked")], HELD),
        ([bare(None)], HELD),
        ([attack("blocked", client="signed-package")], HELD),
        ([attack("blocked", director="lax")], HELD),
        ([bare("succeeded", id="other")], None),
        ([bare("succeeded", id="other"), bare("blocked")], HELD),
        ([bare("succeeded", id="other", kind="rollback")], NONE),
        ([bare("succeeded", id="other", stolen_keys=["director"])], NONE),
        ([bare("succeeded", id="other", hardware="gateway")], NONE),
        ([bare("succeeded", id="other", signing="ed25519")], NONE),
    ],
)
def test_blocked_needs_the_same_attack_to_succeed_somewhere(others, doubt):
    assert doubts([BLOCKED, *others]) == ({BLOCKED.id: doubt} if doubt else {})


@pytest.mark.parametrize(
    ("others", "doubt", "headline", "brief"),
    [
        ([], NONE, "blocked 1 of 1 attack, but 1 had no control.", "without a control"),
        ([bare("blocked")], HELD, "so blocking it shows nothing.", "shows nothing"),
    ],
)
def test_the_doubt_stands_beside_the_verdict(others, doubt, headline, brief):
    results = results_of(run := run_with(BLOCKED, *others))
    assert run.caveats == [f"stolen-keys at line 7 was blocked. {doubt.value}"]
    assert (verdict(results).headline.endswith(headline), verdict(results).tone) == (True, "open")
    assert brief in terminal(results).partition("Attacks are under")[2]
    page = Page(results)
    assert brief in page.part("c1", "a")
    assert doubt.value in page.part("a1", "article")
    for case in (junit := ElementTree.fromstring(render_junit(results))).iter("testcase"):
        assert doubt.value in case.findtext("system-out")
    assert junit.get("skipped") == ("2" if others else "0")


def test_a_control_in_another_run_of_the_matrix_counts():
    results = results_of(run_with(BLOCKED), run_with(bare("succeeded")))
    whole = verdict(results)
    assert (whole.headline, whole.tone) == ("The Uptane client blocked 1 of 1 attack.", "good")
    assert "No control" not in terminal(results)
    results.runs[1].file = "another.yaml"
    assert "No control ran" in terminal(results)
