import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from ota_core import InvalidInput
from pqota.scenario.loading import bundled_scenarios, load
from support.command import pqota

DOCS = Path(__file__).parents[3] / "docs"
SCHEMA = json.loads((DOCS / "scenario.schema.json").read_text())
VALIDATOR = Draft202012Validator(SCHEMA)
STEPS = "steps:\n  - wait: 1 day\n"


def test_the_copy_in_the_manual_is_current(tmp_path):
    printed = pqota("scenarios", "--schema", cwd=tmp_path).stdout
    assert json.loads(printed) == SCHEMA, "run: pqota scenarios --schema >docs/scenario.schema.json"
    Draft202012Validator.check_schema(SCHEMA)


def test_the_manuals_spreadsheet_loads():
    fleet = load(str(DOCS / "examples/listed-fleet.yaml")).scenario.fleet
    assert [group.vehicle_ids for group in fleet] == [["00123", "00124"], ["00200"]]


def test_every_field_is_described():
    models = [SCHEMA, *(each for each in SCHEMA["$defs"].values() if "properties" in each)]
    fields = [field for model in models for field in model["properties"].items()]
    assert len(fields) > 100
    assert [name for name, field in fields if not field.get("description")] == []


def test_every_bundled_scenario_and_example_is_valid():
    examples = [path.read_bytes() for path in DOCS.glob("examples/*.yaml")]
    for text in (*bundled_scenarios().values(), *examples):
        VALIDATOR.validate(yaml.load(text, yaml.CSafeLoader))


@pytest.mark.parametrize(
    ("old", "new", "is_valid"),
    [
        ("3 KiB", "1.1 MiB", True),
        ("3 KiB", "'1,1mb'", True),
        ("3 KiB", "512", True),
        ("release: 2", "release: 2, label: 1.10", True),
        ("1 day", "1d 12h", True),
        ("wait: 1 day", "release: brake-2", True),
        ("wait: 1 day", "release: [brake-2]", True),
        ("wait: 1 day", "attack: rollback", True),
        ("wait: 1 day", "attack: {kind: rollback, vehicles: sedan}", True),
        ("wait: 1 day", "rotate: [root, package]", True),
        ("steps:", "links: {rural: {down: 2 Mbit/s, loss: 1.5%}}\nsteps:", True),
        ("steps:", "links: {rural: {down: 2 MB/s}}\nsteps:", False),
        ("fleet:", "flet:", False),
        ("runs:", "run:", False),
        ("runs: brake-1", "vehicles: sedan", False),
        ("ed25519", "falcon-513", False),
        ("brake-2:", "a/b:", False),
        ("3 KiB", "3 KiV", False),
        ("3 KiB", "3 KiB, file: a.bin", False),
        ("release: 2", "release: two", False),
        ("release: 2, ", "", False),
        (", primary: true", "", False),
        ("runs: brake-1", "primary: true", False),
        ("sedan", "sedan\n    count: 0", False),
        ("sedan", "sedan\n    file: fleet.csv", False),
        ("1 day", "1", False),
        ("1 day", "", False),
        ("wait: 1 day", "{wait: 1 day, release: brake-2}", False),
        ("wait: 1 day", "attack: rolback", False),
        ("wait: 1 day", "expect: {}", False),
        ("wait: 1 day", "campaign: {release: brake-2, max_failed: 0.5}", False),
    ],
)
def test_the_schema_and_the_reader_agree(scenario_file, old, new, is_valid):
    path = scenario_file("", (scenario_file.preamble + STEPS).replace(old, new))
    assert VALIDATOR.is_valid(yaml.safe_load(path.read_text())) == is_valid
    if is_valid:
        load(str(path))
    else:
        with pytest.raises(InvalidInput):
            load(str(path))
