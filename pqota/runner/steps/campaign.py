"""Publish images, and start rolling them out in waves."""

from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle
from pqota.runner.context import Run
from pqota.scenario.model.campaigns import CampaignSpec


def take(run: Run, spec: CampaignSpec, vehicles: Sequence[Vehicle]) -> None:
    if not run.try_to_publish(spec.release):
        return
    hardware = [run.scenario.images[name].hardware for name in spec.release]
    fitting = [each for each in vehicles if any(map(each.group.has, hardware))]
    with run.unless_refused("the repository takes this step"):
        run.campaigns.start(spec, fitting or vehicles)  # if none fits, it refuses
        run.note_release(spec.release, vehicles)
