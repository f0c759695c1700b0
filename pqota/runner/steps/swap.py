"""A workshop fits a new ECU."""

from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle, groups
from pqota.runner.context import Run
from pqota.scenario.model.fleet import EcuSpec


def take(run: Run, part: EcuSpec, vehicles: Sequence[Vehicle]) -> None:
    with run.unless_refused("the Director admits the keys"):
        run.fleet.swap(part, vehicles)
        run.log("swap", hardware=part.hardware, groups=groups(vehicles))
