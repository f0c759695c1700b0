"""What the page, the terminal, JUnit and the attachments say of one real run."""

import re
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from cloud_repo.campaigns.api import Rules
from ota_core.errors import RejectionCode
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.layout import Role
from ota_core.uptane.trust import Trust
from pqota.report.files import write_outputs
from pqota.report.fleet import Roster
from pqota.report.grid import attack_grid
from pqota.report.junit import render_junit
from pqota.report.timeline import attack_timeline, run_timeline
from pqota.results.models import CampaignResult, EncryptedRelease, Results
from support.reports import Page, said, terminal, verdict


def attack(results, kind, group):
    attacks = results.runs[0].attacks
    return next(a for a in attacks if a.kind == kind and f"{group}-1" in a.vehicles)


def test_the_verdict_owns_up_to_losses_in_a_run_that_passed(results, hostile):
    assert said(results)["Attacks"].text == (
        "Uptane met 3 attacks. It blocked 1, only detected 1 and lost to 1. "
        "On controls, weakened on purpose, 2 of 2 succeeded. A blocked attack clears no vehicle: "
        "it takes one route with the keys that it names, where a stage takes every route with "
        "every classical key."
    )
    assert "could not prevent drop" in said(results)["Only detected"].text
    assert "fail no run" in said(results)["Lost"].text
    assert [each.text for each in said(results)["Lost"].points] == [
        f"with the root keys, aimed at the {hostile} ECU after trying every ECU: "
        "the ECU runs the attacker's own image. "
        "No recovery over the air, even after the attacker left."
    ]
    assert "2 of 6 vehicles (bare and legacy)" in said(results)["Migration"].points[0].text
    assert "2 of 6 vehicles can still be forged" in verdict(results).headline
    assert "1 of 1 runs passed" in Page(results).text


def test_a_loss_names_the_image_that_the_attacker_won(results):
    lost, image = attack(results, "stolen-keys", "robbed"), results.runs[0].images[1]
    for release, words in [
        (2, "runs the genuine image brake-2, as the attacker"),
        (7, "brake-2, under a false release counter"),
        (None, "the attacker holds the genuine image brake-2."),
    ]:
        lost.goal_sha256, lost.goal_release = image.sha256, release
        assert words in said(results)["Lost"].points[0].text


def test_a_loss_that_nobody_expected_is_a_failure_everywhere(results):
    attack(results, "stolen-keys", "robbed").problem = "it succeeded against the Uptane client"
    assert "1 of them unexpectedly" in said(results)["Lost"].text
    assert "0 of 1 runs passed" in Page(results).text
    assert "FAILED" in terminal(results)
    (case,) = ElementTree.fromstring(render_junit(results)).findall(".//testcase[failure]")
    assert "stolen-keys with the root keys on robbed" in case.get("name")


def test_an_attack_without_a_verdict_is_not_counted_as_blocked(results):
    missed = attack(results, "rollback", "sedan")
    missed.delivered, missed.outcome, missed.rejection = False, None, None
    assert "blocked" not in said(results)["Attacks"].text
    assert "1 attack on Uptane reached no verdict" in said(results)["Attacks"].text
    assert "not delivered" in terminal(results)


def test_an_encrypted_release_is_judged_by_its_weakest_recipient(results):
    assert "No release was encrypted" in Page(results).text
    results.runs[0].encrypted = [
        EncryptedRelease(
            image=image, recipients={scheme: 1}, weakest=scheme, resists_quantum_attacker=resists
        )
        for image, scheme, resists in [("old", "x25519", False), ("new", "ml-kem-768", True)]
    ]
    text = Page(results).text
    assert "only as confidential as its weakest recipient" in text
    assert "can open old (x25519). From a recording alone" in text
    assert "cannot open new (ml-kem-768)" in text
    assert "No release was encrypted" not in text


def test_a_cancelled_campaign_still_says_why_it_paused(results, hostile):
    assert "Campaigns" not in Page(results).text
    first, rest = {"queued": 0, "failed": 100, "silent": 0}, {"queued": 9900, "failed": 0}
    results.runs[0].campaigns = [
        CampaignResult(
            **Rules().model_dump(),
            id="campaign-1",
            images=["brake-2"],
            state="cancelled",
            wave=1,
            counts=first | {"queued": 9900},
            waves=[
                {"share": 1, "seconds": 0, "counts": first},
                {"share": 100, "seconds": None, "counts": rest},
            ],
            pauses=[{"seconds": 86400, "wave": 1, "reason": hostile, "counts": first}],
            vehicles=10_000,
            untouched=9900,
        )
    ]
    told = (
        "cancelled at wave 1 of 2, after 1 pause: 100 of 10,000 vehicles tried it, and 100 failed."
    )
    assert said(results)["Campaigns"].text.endswith(told)
    run = results.runs[0].model_copy(update={"attacks": [], "stages": [], "rotations": []})
    alone = verdict(results.model_copy(update={"runs": [run]}))
    assert (alone.headline, alone.tone) == (f"The campaign of brake-2 is {told}", "open")
    page, text = Page(results), terminal(results)
    assert f"Day 1, paused in wave 1: {hostile}. It then had 100 failed." in page.text
    assert re.search(
        r"QueuedFailed\s+11%Day 0\s+0100\s+2100%never\s+9,9000\s+All9,900100", page.text
    )
    assert "img" not in {tag for tag, _ in page.elements}
    assert all(each in text for each in ("wave 1: 100 failed", "wave 2: 9,900 queued", "Day 1, p"))
    assert max(map(len, text.splitlines())) <= 80


def test_a_lax_director_is_a_control_of_its_own(results):
    grid = attack_grid(results)
    assert grid.columns == ["unprotected", "lax Director", "uptane"]
    (drop,) = (row for row in grid.rows if row.kind == "drop")
    outcomes = {column: cell[0].verdict for column, cell in drop.cells.items()}
    assert outcomes == {"lax Director": "succeeded", "uptane": "detected"}


@pytest.mark.parametrize(
    ("change", "label"),
    [
        ({"stolen_keys": ["director"]}, "keys: director"),
        ({"vehicles": ["legacy-1"]}, "on legacy"),
        ({"signing": "falcon-512"}, "falcon-512"),
        ({}, "at line 99"),
    ],
)
def test_rows_of_one_kind_can_be_told_apart(results, change, label):
    assert label not in terminal(results)
    again = attack(results, "stolen-keys", "robbed").model_copy(update={"id": "x", "line": 99})
    results.runs[0].attacks.append(again.model_copy(update=change))
    assert label in terminal(results)


def test_a_cell_tells_the_story_of_its_own_victim(results):
    (finding,) = (f for f in attack_grid(results).findings() if f.groups == ["sedan"])
    lines = attack_timeline(finding)
    assert {vehicle for line in lines for vehicle in line.vehicles} == {"sedan-1"}
    started, rejected = (line for line in lines if line.is_hostile)
    assert (started.when, started.text) == ("Day 4", "The attacker starts rollback on sedan.")
    assert rejected.when == "Day 5 to 8"
    assert "rejected with bad-signature" in rejected.text  # the old keys are gone
    assert (lines[-1].when, lines[-1].text) == ("Day 9", "installed brake-3")
    assert Roster(finding.run).named(run_timeline(finding.run)[1].vehicles) == [
        f"{group}-1" for group in ("sedan", "robbed", "cut-off", "lax", "bare")
    ]


def test_users_text_stays_text(results, hostile):
    page = Page(results)
    assert hostile in page.text
    assert "\u202e" not in page.text
    assert {tag for tag, _ in page.elements}.isdisjoint({"img", "script"})
    assert hostile in ElementTree.fromstring(render_junit(results))[0].get("name")
    assert "]]>&amp;[/red]" in terminal(results)


def test_every_link_leads_within_the_page(results):
    attributes = [attributes for _, attributes in Page(results).elements]
    ids = [f"#{each['id']}" for each in attributes if "id" in each]
    assert len(ids) == len(set(ids))
    assert {each["href"] for each in attributes if "href" in each} <= set(ids)


def test_the_page_is_no_longer_for_10_000_vehicles(results):
    small = Page(results)
    (run,) = results.runs
    sedan, standing = run.vehicles[0], run.stages[0].vehicles[0]
    polls = [each for each in run.events if each.details.get("vehicle") == sedan.id]
    blocked, rotation = attack(results, "rollback", "sedan"), run.rotations[1]
    stranding = rotation.would_strand[0]
    names = [f"sedan-{number}" for number in range(2, 9996)]
    for name in names:
        run.vehicles.append(sedan.model_copy(update={"id": name}))
        run.stages[0].vehicles.append(standing.model_copy(update={"id": name}))
        run.attacks.append(blocked.model_copy(update={"vehicles": [name], "method": name}))
        rotation.would_strand.append(stranding.model_copy(update={"vehicle": name, "ecu": name}))
    install = next(each for each in polls if each.details["installed"])
    at = run.events.index(install)
    run.events[at:at] = [
        replace(install, details=install.details | {"vehicle": name}) for name in names
    ]
    page = Page(results)
    assert "10,000 vehicles" in page.text
    assert "sedan-1 to sedan-9995" in page.text
    assert len(page.source) < len(small.source) + 4000


@pytest.mark.parametrize("code", sorted(RejectionCode, key=len)[-3:])
def test_the_terminal_fits_80_columns_without_breaking_a_code(results, code):
    for each in results.runs[0].attacks:
        each.rejection = code
    text = terminal(results)
    assert max(map(len, text.splitlines())) <= 80
    assert text.count(code) == len(results.runs[0].attacks)
    assert "lax Director succeeded" in text
    assert re.search(r"\d of 6 +2 forgeable", text)


def test_junit_has_a_case_of_its_own_for_each_expectation_attack_and_stage(results):
    cases = list(ElementTree.fromstring(render_junit(results)).iter("testcase"))
    names = {case.get("name") for case in cases}
    assert len(names) == len(cases) == 2 + 5 + 1
    assert any("legacy" in name and "forgeable" in name for name in names)


def test_the_attachments_hold_root_chains_that_lead_to_the_final_targets(results, tmp_path):
    write_outputs(results, [b"the scenario"], tmp_path)
    (run,) = Results.model_validate_json((tmp_path / "results.json").read_bytes()).runs
    assert run.costs == results.runs[0].costs
    with zipfile.ZipFile(tmp_path / "attachments.zip") as attached:
        files = {name.removeprefix("runs/0/"): attached.read(name) for name in attached.namelist()}
    assert files["scenario.yaml"] == b"the scenario"
    for repository, folder in (("director", "director/sedan-1"), ("image", "image")):
        trust = Trust.first(files[f"{repository}/1.root.json"])
        for version in (2, 3):  # the rotation, and the recovery
            trust = trust.after_root(files[f"{repository}/{version}.root.json"])
        (name,) = (name for name in files if re.fullmatch(rf"{folder}/\d+.targets.json", name))
        targets = Envelope.parse(files[name])
        targets.verify(trust.authority(Role.TARGETS))
    assert set(targets.signed["targets"]) == {"brake-1", "brake-2", "brake-3"}
