"""Vehicles stop polling."""

from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle, groups
from pqota.runner.context import Run


def take(run: Run, names: Sequence[str], vehicles: Sequence[Vehicle]) -> None:
    for vehicle in vehicles:
        vehicle.is_parked = True
    run.log("park", groups=groups(vehicles))
