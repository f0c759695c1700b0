import json

import pytest

from pqota.bench.results import BenchmarkRun


@pytest.fixture
def document():
    """A board's file, from figures by "section algorithm case quantity"."""

    def make(times=(), sizes=(), **machine):
        return {
            "format": 1,
            "tool": "pqota-verify bench",
            "machine": {
                "name": "ZCU102",
                "cpu": "Arm Cortex-A53",
                "clock_mhz": 1200,
                "system": "Linux",
                "emulator": None,
                **machine,
            },
            "timer": "thread CPU time",
            "backend": "neon",
            "versions": {},
            "peak_memory_bytes": 4096,
            "measurements": [
                dict(zip(("section", "algorithm", "case", "quantity"), key.split(), strict=True))
                | {"unit": unit, "values": values if isinstance(values, list) else 10 * [values]}
                for unit, figures in (("us", dict(times)), ("bytes", dict(sizes)))
                for key, values in figures.items()
            ],
        }

    return make


@pytest.fixture
def run_of(document):
    return lambda *figures, **machine: BenchmarkRun.model_validate_json(
        json.dumps(document(*figures, **machine))
    )
