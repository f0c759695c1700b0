"""Cause a misfortune."""

from collections import defaultdict
from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle, groups
from pqota.runner.context import Run
from pqota.scenario.model.steps import (
    FaultSpec,
)
from vehicle_client.simulation.api import FaultKind


def take(run: Run, fault: FaultSpec, vehicles: Sequence[Vehicle]) -> None:
    run.log("fault", **fault.model_dump(exclude_none=True), groups=groups(vehicles))
    run.fleet.inflict(fault, vehicles)
    if fault.kind in (FaultKind.POWER_CUT, FaultKind.LINK_DROP):
        run.unstruck |= {(vehicle.id, fault.kind): run.line for vehicle in vehicles}


def fail_those_that_never_struck(run: Run) -> None:
    """Like an attack that was not delivered, such a fault would pass for one survived."""
    missed: defaultdict[tuple[int, FaultKind], list[str]] = defaultdict(list)
    for (vehicle, kind), line in run.unstruck.items():
        missed[line, kind].append(f"the {kind} never struck {vehicle}")
    for (line, kind), found in missed.items():
        run.fail(f"{kind} strikes", found, line)
