"""The instruments: a campaign that resumed its snapshots wrongly would reject anything."""

import pytest

from support.vectors import Case

from .campaign import Campaign, Injector, Trace
from .emulator import FLASH, OK, Cost, measure
from .forgeries import Forgery

PROBE = Case("probe", b"", b"")


def test_the_probe_costs_what_its_source_says(programs):
    assert measure(programs["probe"], PROBE) == Cost(instructions=24, stack_bytes=64)


@pytest.mark.parametrize(
    ("label", "execution", "outcome", "error"),
    [
        *(("step_add", turn, "rejected", -1 - 16 - 32 + 64) for turn in range(3)),
        ("step_it", 0, "rejected", 64),
        ("step_governed", 0, "rejected", -32),
        ("step_release", 0, "accepted", 0),
        ("step_return", 0, "accepted", 0),  # it crashes, but too late
    ],
)
def test_a_skip_loses_one_execution_of_one_instruction(programs, label, execution, outcome, error):
    program = programs["probe"]
    trace, address = Trace(program, PROBE), program.address[label]
    step = trace.executions()[address][execution]
    injector = Injector(program, PROBE, 0, limit=1000)
    assert injector.outcome(trace.snapshots({step})[step], address) == outcome
    assert injector.status == OK + error


def test_a_valid_signature_survives_every_snapshot_if_nothing_is_skipped(programs, signed):
    program, case = programs["hardened"], signed("falcon-512")
    campaign = Campaign(program, Forgery(case, case))
    skips = campaign.plan(repeats=2, sample=100, seed=1)
    states = campaign.trace.snapshots({skip.step for skip in skips})
    for skip in skips:
        itself = program.image[skip.address - FLASH :][: program.width(skip.address)]
        assert campaign.injector.outcome(states[skip.step], skip.address, itself) == "accepted"


def test_the_plan_covers_every_deciding_instruction_that_runs(programs, signed):
    program, case = programs["hardened"], signed("falcon-512")
    campaign = Campaign(program, Forgery(case, case))
    planned = {skip.address for skip in campaign.plan(repeats=2, sample=0, seed=1)}
    missed = set(campaign.trace.executions()) - planned
    functions = {program.function_at(address)[0].split(".")[0] for address in missed}
    keccak = {f"pqota_compact_keccak_{name}" for name in ("add", "read", "permute", "clear_from")}
    arithmetic = {"keccak_round", "ntt", "inverse_ntt", "pqota_compact_falcon_multiply"}
    assert functions == keccak | arithmetic
