import pytest

from pqota.runner.run import run_scenario
from pqota.scenario.loading import load
from support.reports import results_of

HOSTILE = "<img src=x onerror=alert(1)>]]>&amp;[/red]"
SCENARIO = f"""\
name: '{HOSTILE}'
description: "{HOSTILE} \\u202e {"w" * 150}"
signing: ecdsa-p256
images:
  brake-1: {{hardware: &brake '{HOSTILE}', release: 1, size: 3 KiB}}
  brake-2: {{hardware: *brake, release: 2, size: 40 KiB, label: '<b>2'}}
  brake-3: {{hardware: *brake, release: 3, size: 3 KiB}}
fleet:
  - name: sedan
    ecus: &ecus [{{hardware: gateway, primary: true}}, {{hardware: *brake, runs: brake-1}}]
  - {{name: robbed, ecus: *ecus}}
  - {{name: cut-off, ecus: *ecus}}
  - {{name: lax, director: lax, ecus: *ecus}}
  - {{name: bare, client: unprotected, ecus: *ecus}}
  - name: legacy
    ecus: [{{hardware: gateway, primary: true, algorithms: ecdsa-p256}}]
steps:
  - release: brake-2
  - wait: 2 days
  - rotate: {{keys: [all, identity], to: ecdsa-p256+ml-dsa-44}}
  - wait: 2 days
  - rotate: {{keys: all, to: ml-dsa-44, dry_run: true}}
  - stage: '{HOSTILE}'
  - expect: {{forgeable: true, stranded: false, vehicles: legacy}}
  - {{vehicles: [sedan, bare], attack: {{kind: rollback, image: brake-1}}}}
  - {{vehicles: robbed, attack: {{kind: stolen-keys, keys: root}}}}
  - {{vehicles: [cut-off, lax], attack: drop}}
  - {{vehicles: [cut-off, lax], release: brake-3}}
  - wait: 4 days
  - expect: {{outcome: succeeded, vehicles: [robbed, lax]}}
  - recover: brake-3
  - wait: 1 day
"""


@pytest.fixture(scope="session")
def real_results(stack, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "tour.yaml"
    path.write_text(SCENARIO)
    run = run_scenario(stack, load(str(path)), lambda _: None)
    assert run.passed, run.problems
    return results_of(run)


@pytest.fixture
def results(real_results):
    """One real run with attacks, a rotation and a stage. A test may change its copy."""
    return real_results.model_copy(deep=True)


@pytest.fixture
def hostile():
    return HOSTILE
