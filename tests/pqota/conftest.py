import textwrap

import pytest

from pqota.runner.run import run_scenario
from pqota.scenario.loading import load

PREAMBLE = """\
signing: ed25519
images:
  brake-1: {hardware: brake, release: 1, size: 3 KiB}
  brake-2: {hardware: brake, release: 2, size: 3 KiB}
fleet:
  - name: sedan
    ecus:
      - {hardware: gateway, primary: true}
      - {hardware: brake, runs: brake-1}
"""


@pytest.fixture
def scenario_file(tmp_path):
    def write(rest, preamble=PREAMBLE):
        path = tmp_path / "my.yaml"
        path.write_text(preamble + textwrap.dedent(rest).lstrip("\n"))
        return path

    write.preamble = PREAMBLE
    return write


@pytest.fixture
def run_all(stack, scenario_file):
    def run(*text):
        variants = load(str(scenario_file(*text))).variants()
        return [run_scenario(stack, variant, lambda _: None) for variant in variants]

    return run
