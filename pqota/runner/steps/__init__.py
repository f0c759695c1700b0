"""A scenario's steps. Each module is named after its field, and its `take` gets that value."""

import importlib
from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle
from pqota.runner.context import Run
from pqota.scenario.model.steps import Step


def take(run: Run, step: Step, vehicles: Sequence[Vehicle]) -> None:
    module = importlib.import_module(f"{__name__}.{step.action}")
    module.take(run, getattr(step, step.action), vehicles)
