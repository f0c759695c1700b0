"""The grid of stages by kind of ECU."""

import re
from xml.etree import ElementTree

import pytest

from pqota.report.junit import render_junit
from pqota.report.stages import stage_grid
from pqota.report.words import ranged
from support.reports import Page, car, results_of, run_of, stage

BEFORE = stage("Classical", car("new-1", ["forgeable"]), *(car(f"old-{n}") for n in (1, 2)))
AFTER = stage(
    "Hybrid",
    car("new-1"),
    car("old-1"),
    car("old-2", brake=["forgeable-from-primary", "stranded"]),
    assumptions=["Nothing was sealed."],
)


def test_each_cell_has_its_own_ecus_findings_and_the_worst_group_is_first():
    rows = [row for group in stage_grid(run_of(BEFORE, AFTER), "s") for row in group]
    assert [(row.group, row.hardware, *(cell.states for cell in row.cells)) for row in rows] == [
        ("old", "gateway", {"safe": 2}, {"safe": 2}),
        ("old", "brake", {"safe": 2}, {"forgeable-from-primary": 1, "stranded": 1, "safe": 1}),
        ("new", "gateway", {"forgeable": 1}, {"safe": 1}),
        ("new", "brake", {"safe": 1}, {"safe": 1}),
    ]


def test_a_cell_opens_its_cause_its_remedy_and_the_probes_even_if_they_were_refused():
    run = run_of(BEFORE, AFTER)
    (_, old_brake), (new_gateway, _) = stage_grid(run, "s0")
    page = Page(results_of(run))
    mixed, safe = (page.part(row.cells[1].id, "article") for row in (old_brake, new_gateway))
    for words in ("Why brake is stranded.", "Mend brake.", "old-2/brake installed it at Hybrid."):
        assert words in mixed
    assert "old-1/brake refused it at Hybrid." in mixed
    assert "new-1/gateway refused it at Hybrid." in safe
    assert "Remedy" not in safe


def test_many_stages_are_all_shown():
    stages = [stage(f"Step {n}", car("car-1")) for n in range(8)]
    assert Page(results_of(run_of(*stages))).source.count('class="cell"') == 2 * 8


@pytest.mark.parametrize(
    ("ids", "names"),
    [
        ("c-10 c-9 c-8 c-2 c-1 c-9", ["c-1", "c-2", "c-8 to c-10"]),
        ("V099 V100 V101 V0102 W103", ["V099 to V101", "V0102", "W103"]),
        ("a1 b2 c3 plain 7 8 9", ["7 to 9", "a1", "b2", "c3", "plain"]),
    ],
)
def test_a_range_stands_only_for_ids_that_are_there(ids, names):
    assert ranged(ids.split()) == names


def test_a_group_lists_every_member_once_or_twice_and_folded():
    names = [f"VIN{number}X" for number in range(200)]
    fleet = [car(name, ["forgeable"], like=names[0], group="listed") for name in names]
    page = Page(results_of(run_of(stage("One", *fleet), stage("Two", *fleet))))
    folded = re.findall(r"<summary>200 vehicles</summary>(.*?)</details>", page.source)
    assert [set(each.split(", ")) for each in folded] == [set(names)] * 2  # the grid, and the run
    assert page.source.count(names[-1]) == 2
    assert "all 200 of the group listed" in page.text


def test_junit_shows_each_stage_and_fails_none():
    junit = ElementTree.fromstring(render_junit(results_of(run_of(BEFORE, AFTER))))
    assert (junit.get("tests"), junit.get("failures")) == ("2", "0")
    assert junit.find(".//testcase[@name='stage 2: Hybrid']/system-out").text.splitlines() == [
        "safe: 2 of 3 vehicles, under ecdsa-p256+ml-dsa-65",
        "forgeable-from-primary: 1 of 3 vehicles (old; brake)",
        "stranded: 1 of 3 vehicles (old; brake)",
        "Nothing was sealed.",
    ]
