"""Finding out who is forgeable and who is stranded, by trying it on copies of the whole program."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

from attacker.api import AttackOrder
from cloud_repo.api import VehicleStatus
from oem_signer.api import ImageDetails
from ota_core.errors import Unavailable
from ota_core.package.image import Image
from pqota.judge.attacks import Assault, Trial
from pqota.results.models import Outcome, VehicleAtStage
from pqota.runner.field import Field, Progress
from pqota.runner.images import generated
from pqota.runner.program import ids
from vehicle_client.simulation.api import Poll

_IMAGE_BYTES = 4096
# The first may be spent on catching up: a new identity, or a manifest that renews the metadata.
_POLLS = 2


def standings(field: Field, release: int, progress: Progress) -> list[VehicleAtStage]:
    """`release` is a counter above every image's."""
    with _copy_of(field, progress) as twin:
        forgeries = _attack(twin)
    with _copy_of(field, progress) as twin:
        strandings = _update(twin, release)
    return [
        VehicleAtStage(
            id=name,
            group=vehicle.group.name,
            forgeable=forgeries[name][0],
            forgeable_reason=forgeries[name][1],
            stranded=name in strandings,
            stranded_reason=strandings.get(name),
        )
        for name, vehicle in field.fleet.items()
    ]


@contextmanager
def _copy_of(field: Field, progress: Progress) -> Iterator[Field]:
    with field.program.twin() as program:
        yield Field(program, copy.deepcopy(field.fleet), progress)


def _attack(twin: Field) -> dict[str, tuple[bool, str]]:
    """The quantum attacker aims at the Primary: a Secondary has its checks and its own."""
    keys = [key.to_pem() for key in twin.program.keys.classical()]
    assault = Assault("probe", "quantum", 0, str(twin.program.keys.suite()))
    vehicles = list(twin.fleet.values())
    for group in {each.group.name: each.group for each in vehicles}.values():
        victims = [each for each in vehicles if each.group.name == group.name]
        hardware = group.primary.hardware
        order = AttackOrder(
            kind=assault.kind, vehicles=ids(victims), hardware=hardware, stolen_keys=keys
        )
        twin.mount(assault, order)
    polls = {poll.vehicle: poll for poll in twin.poll(vehicles, "attacking a copy")}
    twin.debrief()
    return {trial.vehicle.id: _forgery(trial, polls[trial.vehicle.id]) for trial in twin.trials}


def _forgery(trial: Trial, poll: Poll) -> tuple[bool, str]:
    if trial.error or trial.engagement is None:
        raise Unavailable(f"a copy of {trial.vehicle.id} could not be attacked: {trial.error}")
    if trial.outcome is Outcome.SUCCEEDED:
        return True, trial.engagement.method
    if rejection := poll.cycle.rejection:
        return False, f"{rejection.code}: {rejection.detail}"
    if reason := poll.cycle.failure or poll.cycle.waiting:
        return False, f"it takes no update at all: {reason}"
    raise Unavailable(f"a copy of {trial.vehicle.id} neither rejected nor took a forged image")


def _update(twin: Field, release: int) -> dict[str, str]:
    """Release an image to every ECU. Return why, for each vehicle in which one went without."""
    vehicles = list(twin.fleet.values())
    images: dict[str, Image] = {}
    for hardware in dict.fromkeys(e.hardware for each in vehicles for e in each.ecus.values()):
        name = f"{twin.program.id}-{len(images)}"
        details = ImageDetails(hardware_id=hardware, release=release)
        images[hardware] = twin.program.publish(name, details, generated(name, _IMAGE_BYTES)).image
        twin.program.assign([name], vehicles)  # each alone, so that none is held back by another
    for vehicle in vehicles:
        vehicle.latest_release = images
    polls: dict[str, Poll] = {}
    for _ in range(_POLLS):
        vehicles = [each for each in vehicles if not all(each.progress())]
        polls |= {poll.vehicle: poll for poll in twin.poll(vehicles, "updating a copy")}
    stranded = [each for each in vehicles if not all(each.progress())]
    return {each.id: _stranding(polls[each.id], twin.program.reported(each)) for each in stranded}


def _stranding(poll: Poll, director: VehicleStatus) -> str:
    cycle = poll.cycle
    if cycle.rejection:
        return f"{cycle.rejection.code}: {cycle.rejection.detail}"
    if director.refused:
        return f"the Director refuses its {director.refused.detail}"
    return cycle.failure or cycle.waiting or "it did not install the release"
