"""The lab's honest files look like the real services', or a client would be tried on fiction."""

import json
import re

import pytest

import pqota

pytestmark = pytest.mark.slow

_NAMED_FREELY = re.compile(r"[0-9a-f]{64}|car(-1)?/gateway|(app-)?gateway-\d+")


def shape(value):
    if isinstance(value, dict):
        return {_NAMED_FREELY.sub("*", name): shape(each) for name, each in value.items()}
    return [shape(each) for each in value[:1]] if isinstance(value, list) else type(value).__name__


def stored(state):
    files = (path for name in ("director", "image") for path in (state / name).iterdir())
    return {f"{path.parent.name}/{path.name}": json.loads(path.read_bytes()) for path in files}


def test_an_agent_stores_the_same_fields_from_both(ecu, old, tmp_path):
    assert pqota.lab("agent", only="update", out=tmp_path / "lab").passed
    real = shape(stored(ecu.state))
    from_lab = shape(stored(tmp_path / "lab/traffic/update/client/primary/state"))
    assert len(real) == 8
    # Its absence only has an ECU announce its keys again.
    del real["director/targets.json"]["signed"]["x-pqota"]["identities"]
    assert from_lab == real
