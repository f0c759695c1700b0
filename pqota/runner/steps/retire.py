"""The Director retires vehicles."""

from collections.abc import Sequence

from cloud_repo.api import Retirement
from pqota.fleet.vehicles import Vehicle, groups
from pqota.runner.context import Run


def take(run: Run, names: Sequence[str], vehicles: Sequence[Vehicle]) -> None:
    for vehicle in vehicles:
        run.program.repository.retire(run.program.id, vehicle.id, Retirement())
        vehicle.is_retired = True
    run.log("retire", groups=groups(vehicles))
