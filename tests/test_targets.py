"""No test drops out of CI unseen."""

import re
import subprocess
import sys
from pathlib import Path

from support import scheduling

CHECKOUT = Path(__file__).parents[1]


def test_ci_runs_every_test_target():
    targets = re.findall(r"^(test[\w-]*):", (CHECKOUT / "Makefile").read_text(), re.M)
    called = re.findall(r"^[^#\n]*\bmake (test[\w-]*)$", (CHECKOUT / ".ci/run").read_text(), re.M)
    assert "test-slow" in targets
    assert sorted(called) == sorted(targets)


def test_scheduling_names_only_what_exists():
    source = "".join(path.read_text() for path in (CHECKOUT / "tests").rglob("*.py"))
    named = {*scheduling.SLOW_TESTS, *scheduling.SLOW_FIXTURES, *scheduling.SHARED_FIXTURES}
    assert named - set(re.findall(r"^def (\w+)\(", source, re.M)) == set()


def test_the_mutation_script_names_only_what_exists():
    script = [sys.executable, CHECKOUT / "scripts/mutate_trust.py", "--list"]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) > 600
