"""The drill: the attacker leaves, its keys are replaced, and a release shows who is back."""

from collections.abc import Sequence

from oem_signer.api import Rotation
from pqota.fleet.vehicles import Vehicle
from pqota.runner.context import Run
from pqota.runner.steps import release
from pqota.runner.steps.rotate import publish_rotation
from pqota.scenario.model.key_sets import own_roles_named
from pqota.scenario.model.steps import (
    RecoverySpec,
)


def take(run: Run, spec: RecoverySpec, vehicles: Sequence[Vehicle]) -> None:
    run.log("recover")
    run.simulation.stop_attacks(list(run.fleet.vehicles.values()))
    stolen, run.compromised = sorted(run.compromised), set()
    roles = own_roles_named(stolen)
    rotation = Rotation(roles=roles, suite=spec.to, reset_floors=True, strand=spec.strand)
    publish_rotation(run, rotation, stolen)
    release.take(run, spec.image, vehicles)
    for attempt in run.simulation.latest_attempt.values():
        attempt.in_drill, attempt.recovered = True, False
