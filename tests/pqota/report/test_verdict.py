"""What the report opens with, and what stands beside it."""

import re

import pytest

from ota_service.messages.programs import Room, SizeLimit
from pqota.judge.growth import growth_caveats
from pqota.results.models import EncryptedRelease, ExpectationResult, RotationResult
from pqota.results.stages import FindingKind
from support.reports import (
    Page,
    attack,
    car,
    results_of,
    run_of,
    said,
    stage,
    terminal,
    verdict,
)

SAFE = stage("Hybrid", car("car-1"), car("car-2"))


def encrypted(resists):
    scheme = "ml-kem-768" if resists else "x25519"
    release = {"image": "fw", "recipients": {scheme: 1}, "weakest": scheme}
    return [EncryptedRelease(**release, resists_quantum_attacker=resists)]


def rotation(**fields):
    plain = {"line": 4, "seconds": 0, "keys": ["all"], "to": "ml-dsa-65", "published": True}
    return RotationResult(**plain | {"would_strand": []} | fields)


def flowing(text):
    return " ".join(text.split())


def test_page_and_terminal_open_with_the_worst_finding():
    fleet = [car(f"old-{n}", brake=["forgeable"]) for n in range(3)]
    fleet += [car(f"odd-{n}", gateway=["stranded"]) for n in range(5)]
    fleet += [car(f"new-{n}") for n in range(4)]
    results = results_of(run_of(stage("Hybrid", *fleet)))
    answer = "After Hybrid, 3 of 12 vehicles can still be forged, through the brake ECU."

    page, text = Page(results), terminal(results)
    assert re.search("<h1[^>]*>(.*)</h1>", page.source)[1] == answer
    assert "passed" not in page.part("verdict", "section")
    assert "1 of 1 runs passed" in page.part("runs", "section")
    assert text.strip().startswith(answer)
    assert text.endswith("\n1 of 1 runs passed.\n")
    assert [each.label for each in said(results)["Migration"].points] == ["forgeable", "stranded"]
    assert "4 of 12 vehicles are safe" in said(results)["Migration"].text
    assert "Why brake is forgeable. Mend brake." in text


@pytest.mark.parametrize("kind", FindingKind)
def test_every_kind_of_finding_is_explained_and_outranks_a_safe_run(kind):
    worse = run_of(stage("Late", car("car-1", brake=[kind]), car("car-2")), scenario="other")
    results = results_of(run_of(SAFE), worse, run_of(SAFE, scenario="last"))
    assert verdict(results).headline.startswith("In other, after Late, 1 of 2 vehicles can")
    assert verdict(results).tone == "bad"
    (point,) = verdict(results).statements[0].points
    assert len(point.meaning) > 30
    assert point.meaning in flowing(terminal(results))
    assert point.meaning in Page(results).text.partition("Each ECU at each stage\nAt")[0]
    assert max(map(len, terminal(results).splitlines())) <= 80


def test_a_safe_fleet_is_called_safe_and_earlier_stages_are_not_hidden():
    first = stage("Classical", car("car-1", gateway=["forgeable"]), car("car-2"))
    results = results_of(run_of(first, SAFE))
    assert verdict(results).headline == (
        "After Hybrid, both vehicles are safe from a quantum attacker."
    )
    assert verdict(results).tone == "good"
    assert "the count was 1 at Classical." in said(results)["Migration"].text
    assert "forgeable: The attacker installs its own software" in terminal(results)


@pytest.mark.parametrize("has_ecus", [True, False])
def test_a_vehicle_that_could_not_be_probed_is_never_safe(has_ecus):
    lost = car("lost-1", unprobed="its copy crashed")
    lost.ecus = lost.ecus if has_ecus else []
    results = results_of(run_of(stage("Hybrid", car("car-1"), lost)))
    assert "1 of 2 vehicles could not be probed" in verdict(results).headline
    assert "1 of 2 vehicles is safe" in said(results)["Migration"].text
    assert "lost-1 could not be probed in full" in Page(results).part("caveats", "ul")
    assert "its copy crashed" in flowing(terminal(results))
    cells = re.findall(r'class="cell".*?class="tag (\S+)"', Page(results).source)
    assert cells == ["unknown", "unknown", "safe", "safe"]


def test_a_stage_with_no_vehicle_left_is_no_all_clear():
    results = results_of(run_of(SAFE, stage("Empty")))
    assert verdict(results).headline == "After Empty, no vehicle was left to probe."
    assert "not in the fleet" in Page(results).text


def test_a_failed_run_comes_before_a_safe_answer():
    unmet = ExpectationResult(line=3, text="running: b", vehicles=1, failures=["it runs a"])
    results = results_of(run_of(SAFE), run_of(scenario="other", expectations=[unmet]))
    before_the_answer = Page(results).source.partition("<body>")[2].partition("<h1")[0]
    assert "1 of 2 runs failed" in before_the_answer
    assert "other.yaml:3: it runs a" in before_the_answer
    assert verdict(results).tone != "good"
    assert terminal(results).strip().startswith("FAILED: 1 of 2 runs failed.")


@pytest.mark.parametrize(
    ("fields", "headline"),
    [
        ({"attacks": [attack("succeeded")]}, "1 of 1 attack succeeded against the Uptane client"),
        ({"attacks": [attack("detected")]}, "could not prevent 1 of 1 attack"),
        ({"attacks": [attack(None)]}, "1 of 1 attack on the Uptane client showed nothing"),
        ({"attacks": [attack("succeeded", client="unprotected")]}, "Uptane itself met none"),
        ({"encrypted": encrypted(resists=False)}, "can open the encrypted fw"),
        ({"caveats": ["The column x was not used."]}, "but part of the input was not used"),
        (
            {
                "rotations": [
                    rotation(would_strand=[{"vehicle": "car-1", "ecu": "e", "reason": ""}])
                ],
                "then": [("rotate", {"keys": ["all"], "to": None, "published": True})],
            },
            "rotation at line 4 leaves 1 of 1 vehicle unable to update",
        ),
    ],
)
def test_no_safe_stage_hides_a_worse_run(fields, headline):
    whole = verdict(results_of(run_of(SAFE), run_of(scenario="other", **fields)))
    assert headline in whole.headline
    assert whole.tone != "good"


@pytest.mark.parametrize(("size", "words"), [(749, []), (750, ["75% of"]), (1001, ["past"])])
def test_metadata_near_a_limit_stands_beside_the_verdict(size, words):
    room = Room(size=size, limits=[SizeLimit(size=1000, ecus=1, example="car-1/brake")])
    plain = verdict(results_of(run_of(SAFE)))
    whole = verdict(results_of(run_of(SAFE, caveats=growth_caveats({"image/targets": room}))))
    added = [each for each in whole.caveats if each not in plain.caveats]
    assert whole.headline == plain.headline
    for word, caveat in zip(words, added, strict=True):
        assert f"{word} the 1,000 bytes that car-1/brake can hold" in caveat


def test_runs_without_a_stage_open_with_their_own_answer():
    control = attack("succeeded", client="unprotected")
    blocked = results_of(run_of(attacks=[attack("blocked"), control]))
    assert verdict(blocked).headline == "The Uptane client blocked 1 of 1 attack."
    assert "No stage was judged" in verdict(blocked).caveats[0]
    (run,) = (updated := results_of(run_of())).runs
    assert (
        verdict(updated).headline == "Nothing was released, and 1 vehicle only checked for updates."
    )
    run.vehicles[0].ecus[1].image, run.vehicles[0].rejections = "brake-2", ["expired"]
    assert verdict(updated).headline == (
        "1 of 1 vehicle ended on new software (brake-2), and 1 rejected something."
    )
    assert "No attack was tried" in verdict(updated).caveats[0]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({}, "was handed the root keys"),
        ({"director": "lax"}, "a control (lax Director)"),
        ({"stolen_keys": [], "signing": "ecdsa-p256"}, "under ecdsa-p256, and the stage"),
        ({"stolen_keys": ["every classical key"]}, "succeeded before the stage"),
        ({"stolen_keys": ["classical"], "id": "late"}, "succeeded after the stage"),
    ],
)
@pytest.mark.parametrize("found", [{}, {"brake": ["readable"]}, {"gateway": ["forgeable"]}])
def test_an_attack_that_a_stage_did_not_foretell_is_explained(fields, why, found):
    then = [("attack", {"id": "late", "kind": "stolen-keys", "groups": ["car"]})]
    won = attack("succeeded", **fields)
    results = results_of(run_of(stage("Hybrid", car("car-1", **found)), attacks=[won], then=then))
    (point,) = said(results)["Why they differ"].points
    assert why in point.text
    assert why in flowing(terminal(results))


def test_an_attack_that_agrees_with_its_stage_needs_no_explaining():
    found = stage("Hybrid", car("car-1", brake=["forgeable-from-primary"]))
    assert "Why they differ" not in said(results_of(run_of(found, attacks=[attack("succeeded")])))
    blocked = results_of(run_of(found, attacks=[attack("blocked")]))
    assert "A blocked attack clears no vehicle" in said(blocked)["Attacks"].text


def test_secrecy_is_squared_with_the_stages():
    readable = stage("Hybrid", car("car-1", brake=["readable"]))
    text = said(results_of(run_of(readable, encrypted=encrypted(True))))["Secrecy"].text
    assert "From a recording alone, a quantum attacker cannot open fw" in text
    assert "other routes than a recording, and read releases at Hybrid in move" in text
    text = said(results_of(run_of(SAFE, encrypted=encrypted(False))))["Secrecy"].text
    assert "a recording made under weaker keys stays open" in text
    assert "Hybrid" not in said(results_of(run_of(SAFE, encrypted=encrypted(True))))["Secrecy"].text


def test_what_was_not_tried_stands_beside_the_verdict():
    twins = car("car-1")
    twins.ecus[1].probed_as = "car-1/gateway"
    fleet = twins, car("car-2", like="car-1"), car("car-3", like="car-1")
    judged = stage("Hybrid", *fleet, classical_roles=["time"], assumptions=["Nothing was sealed."])
    swap = ("swap", {"hardware": "brake", "groups": ["car"]})
    dry_run = ("rotate", {"keys": ["all"], "to": None, "published": False})
    caveats = ["The column colour was not used."]
    run = run_of(judged, caveats=caveats, then=[swap, dry_run], attacks=[attack("blocked")])
    supplied = run_of(scenario="other", rotations=[rotation(classical_suppliers=["acme"])])
    results = results_of(run, supplied)
    beside, text = Page(results).part("caveats", "ul"), flowing(terminal(results))
    for words in (
        "move: The column colour was not used.",
        "After Hybrid, ECUs were swapped, and no stage judged the result.",
        "no post-quantum part: time.",
        "2 of 3 vehicles had no probe of their own, and were taken as alike to car-1.",
        "1 ECU took the results of car-1/gateway.",
        "Nothing was sealed.",
        "other: The rotation at line 4 leaves these with classical keys alone: the supplier acme.",
        "an attack aimed at one kind of ECU",
    ):
        assert words in beside
        assert words in text


@pytest.mark.parametrize(
    ("after", "under", "words"),
    [
        (True, True, "even with the attacker still on the path"),
        (True, False, "but not while it stays on the path"),
        (True, None, "It was not tried under attack"),
        (False, False, "No recovery over the air, even after the attacker left"),
        (False, None, "No recovery over the air, even after the attacker left"),
    ],
)
def test_a_loss_says_where_it_aimed_and_which_recovery_was_shown(after, under, words):
    lost = attack("succeeded", recovered=after, recovered_under_attack=under, tried_every_ecu=True)
    results = results_of(run_of(attacks=[lost]))
    for text in (Page(results).part("a1", "article"), flowing(terminal(results))):
        assert words in text
        assert "aimed at the brake ECU after trying every ECU" in text
