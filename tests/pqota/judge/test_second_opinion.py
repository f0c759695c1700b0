"""On random fleets and migrations, a stage's real attacks find what a separate model predicts.

For a long search, give a range of seeds, and pass `-k any_seed` to pytest:

    PQOTA_STAGE_SEEDS=100-399 make test-slow ARGS="-k any_seed"
"""

import os

import pytest
import yaml

from pqota.results.stages import FindingKind
from pqota.scenario.model.key_sets import KEY_SETS
from support.second_opinion.findings import predict
from support.second_opinion.scenarios import draw_scenario

QUICK_SEEDS = [10, 271]
# Between them, they turn on each route of the model.
SLOW_SEEDS = [3, 7, 22, 37, 55, 57, 89, 321, 519, 1133]


def slow_seeds():
    if asked := os.environ.get("PQOTA_STAGE_SEEDS"):
        first, _, last = asked.partition("-")
        return range(int(first), int(last or first) + 1)
    return SLOW_SEEDS


def found_at(stage):
    ecus = [ecu for vehicle in stage.vehicles for ecu in vehicle.ecus]
    return {
        "findings": {ecu.id: sorted(each.kind.value for each in ecu.findings) for ecu in ecus},
        "safe": {vehicle.id for vehicle in stage.vehicles if vehicle.safe},
        "classical": {
            role for word in stage.classical_roles for role in KEY_SETS.get(word, [word])
        },
        "unprobed": [vehicle.unprobed for vehicle in stage.vehicles if vehicle.unprobed],
    }


def predicted_at(stage):
    return {
        "findings": {ecu: sorted(kinds) for ecu, kinds in stage.findings.items()},
        "safe": stage.safe_vehicles,
        "classical": stage.classical_roles,
        "unprobed": [],
    }


def require_agreement(run_all, seed):
    scenario = draw_scenario(seed)
    text = yaml.safe_dump(scenario, sort_keys=False, default_flow_style=None, width=200)
    print(f"# Seed {seed}, for `pqota run`:\n{text}")  # noqa: T201 - pytest shows it on a failure
    (run,) = run_all(text, "")
    assert run.problems == []
    assert {stage.name: found_at(stage) for stage in run.stages} == {
        name: predicted_at(stage) for name, stage in predict(scenario).items()
    }


@pytest.mark.parametrize("seed", QUICK_SEEDS)
def test_the_model_and_the_stage_agree(run_all, seed):
    require_agreement(run_all, seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", slow_seeds())
def test_the_model_and_the_stage_agree_on_any_seed(run_all, seed):
    require_agreement(run_all, seed)


def features_of(scenario):
    """The words that it uses, of those steps alone that some stage comes after."""
    last = max(index for index, step in enumerate(scenario["steps"]) if "stage" in step)
    steps = scenario["steps"][:last]
    ecus = [ecu for group in scenario["fleet"] for ecu in group["ecus"]]
    ecus += [step["swap"] for step in steps if "swap" in step]
    rotations = [step["rotate"] for step in steps if "rotate" in step]
    return {
        *(word for each in (*steps, *ecus, *scenario["images"].values()) for word in each),
        *(ecu.get("encryption") for ecu in ecus),
        *(f"knows {'+'.join(ecu['algorithms'])}" for ecu in ecus if "algorithms" in ecu),
        *(f"to {each['to']}" for each in rotations),
        *(f"new {name}" for each in rotations for name in each["keys"]),
    }


FEATURES = {
    *("release", "park", "unpark", "swap", "revoke", "enrol", "stage"),
    *("verification", "metadata_limit", "encrypted", "supplier", "requires", "adds_algorithms"),
    *("x25519", "ml-kem-768", "ml-kem-1024", "ml-kem-768+x25519"),
    *("knows ecdsa-p256", "knows ecdsa-p256+ml-dsa-44", "knows ml-dsa-44"),
    *("to ecdsa-p256", "to ecdsa-p256+ml-dsa-44", "to ecdsa-p256+falcon-512", "to ml-dsa-44"),
    *("new identity", "new supplier/acme"),
}


def test_the_fixed_seeds_reach_every_feature_and_finding():
    scenarios = list(map(draw_scenario, [*QUICK_SEEDS, *SLOW_SEEDS]))
    assert FEATURES - set().union(*map(features_of, scenarios)) == set()
    stages = [stage for each in scenarios for stage in predict(each).values()]
    kinds = {kind for stage in stages for kinds in stage.findings.values() for kind in kinds}
    assert kinds == set(FindingKind)
    assert any(stage.safe_vehicles for stage in stages)
