"""Judging whether a release reached an ECU and, if not, what stood in its way."""

from collections.abc import Collection
from dataclasses import dataclass

from cloud_repo.api import VehicleStatus
from ota_core.errors import RejectionCode
from pqota.fleet.vehicles import Vehicle
from vehicle_client.simulation.api import Observation


@dataclass(frozen=True)
class Obstacle:
    detail: str
    ecu: str | None = None  # that refused: the stranded one itself, or one that it depends on
    code: RejectionCode | None = None
    is_at_director: bool = False


def obstacle_for(
    ecu: str,
    together: Collection[str],
    vehicle: Vehicle,
    poll: Observation,
    director: VehicleStatus,
) -> Obstacle:
    """`together` are the ECUs of its release, which activate all or none."""
    cycle = poll.cycle
    for suspect in (ecu, vehicle.primary, *together):
        if rejection := next((each for each in cycle.rejections if each.by == suspect), None):
            return Obstacle(f"{rejection.code}: {rejection.detail}", suspect, rejection.code)
    if refused := director.refused:
        detail = f"the Director refuses its {refused.detail}"
        return Obstacle(detail, code=refused.code, is_at_director=True)
    held_back = next(each.held_back for each in director.ecus if each.id == ecu)
    return Obstacle(held_back or cycle.waiting or cycle.failure or "it did not install the release")
