"""Pause, resume or cancel the latest campaign."""

from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle
from pqota.runner.context import Run
from pqota.scenario.model.campaigns import SteeringSpec


def take(run: Run, spec: SteeringSpec, vehicles: Sequence[Vehicle]) -> None:
    if latest := run.campaigns.latest:
        with run.unless_refused("the repository takes this step"):
            run.campaigns.steer(spec, latest)
