"""Holding an `expect` step against one vehicle."""

from collections.abc import Iterator

from pqota.runner.fleet import Vehicle
from pqota.runner.images import Firmware
from pqota.runner.verdicts import Trial
from pqota.scenario.schema import NO_REJECTION, Expectation, Scenario


def describe(expect: Expectation) -> str:
    parts = {
        "running": ", ".join(expect.running or ()),
        "rejected": expect.rejected,
        "outcome": expect.outcome,
    }
    return "; ".join(f"{name}: {value}" for name, value in parts.items() if value)


def concerns(expect: Expectation, vehicle: Vehicle, scenario: Scenario) -> bool:
    """Whether there is anything to check: a vehicle need not have every ECU in the fleet."""
    hardware = [scenario.images[name].hardware for name in expect.running or ()]
    return bool(expect.rejected or expect.outcome) or any(map(vehicle.group.has, hardware))


def failures(
    expect: Expectation,
    vehicle: Vehicle,
    trial: Trial | None,
    scenario: Scenario,
    firmware: Firmware,
) -> Iterator[str]:
    for wanted in expect.running or ():
        hardware = scenario.images[wanted].hardware
        for ecu, running in vehicle.running_on(hardware).items():
            if (actual := firmware.name_of(running, hardware)) != wanted:
                yield f"{ecu} runs {actual or 'nothing'}, not {wanted}"

    seen = [code.value for code in vehicle.recent_rejections] or [NO_REJECTION]
    if expect.rejected and expect.rejected not in seen:
        yield f"{vehicle.id} rejected {', '.join(seen)}, not {expect.rejected}"

    outcome = trial.outcome if trial else None
    if expect.outcome and outcome is not expect.outcome:
        yield f"the attack's outcome on {vehicle.id} is {outcome or 'open'}, not {expect.outcome}"
