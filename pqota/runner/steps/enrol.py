"""A workshop enrols the vehicles' present keys with a new token."""

from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle, groups
from pqota.runner.context import Run


def take(run: Run, word: str, vehicles: Sequence[Vehicle]) -> None:
    with run.unless_refused("the Director admits the keys"):
        for vehicle in vehicles:
            run.fleet.enrol_again(vehicle)
        run.log("enrol", groups=groups(vehicles))
