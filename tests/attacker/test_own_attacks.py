"""A user's attack, as the manual shows it."""

import json
from pathlib import Path

import pytest

from support.command import pqota

DOCS = Path(__file__).parents[2] / "docs"
SCENARIO = """
fleet:
  - {name: weak, client: unprotected, ecus: &ecus [{hardware: gateway, primary: true}]}
  - {name: strong, ecus: *ecus}
steps: [{attack: later-expiry}, {wait: 1 day}]
"""


def test_the_manuals_attack_runs_from_a_folder(tmp_path):
    assert (DOCS / "examples/later_expiry.py").read_text() in (DOCS / "attacks.md").read_text()
    (tmp_path / "my.yaml").write_text(SCENARIO)
    pqota("run", "my.yaml", cwd=tmp_path, PQOTA_ATTACKS=str(DOCS / "examples"))
    (run,) = json.loads((tmp_path / "pqota-out/results.json").read_text())["runs"]
    verdicts = [(each["outcome"], each["rejection"]) for each in run["attacks"]]
    assert verdicts == [("succeeded", None), ("blocked", "bad-signature")]


def test_a_broken_attack_is_named(tmp_path):
    (tmp_path / "mine.py").write_text("def (")
    done = pqota("attack", "list", cwd=tmp_path, status=2, PQOTA_ATTACKS=str(tmp_path))
    assert "mine.py cannot be loaded: SyntaxError" in done.stderr


@pytest.mark.slow
def test_an_attack_that_its_control_blocks_too_fails_and_says_why(tmp_path):
    broken = (DOCS / "examples/later_expiry.py").read_text().replace('"expires":"3', "rubbish")
    (tmp_path / "mine.py").write_text(broken)
    (tmp_path / "my.yaml").write_text(SCENARIO)
    done = pqota("run", "my.yaml", cwd=tmp_path, status=1, PQOTA_ATTACKS=str(tmp_path))
    assert "No control fell to later-expiry" in done.stdout
    (run,) = json.loads((tmp_path / "pqota-out/results.json").read_text())["runs"]
    weak, strong = run["attacks"]
    assert (weak["outcome"], strong["outcome"]) == ("blocked", "blocked")
    assert "shows nothing" in weak["problem"]
    assert "has shown nothing" in run["caveats"][0]
