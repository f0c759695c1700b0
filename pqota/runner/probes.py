"""Finding out who is forgeable and who is stranded, by trying it on copies of the whole program."""

from functools import partial

from attacker.api import AttackOrder
from cloud_repo.api import VehicleStatus
from oem_signer.api import ImageDetails
from ota_core.errors import Unavailable
from ota_core.package.image import Image
from pqota.fleet.firmware import generated
from pqota.fleet.vehicles import ids
from pqota.judge.attacks import Attempt
from pqota.results.models import Outcome
from pqota.results.stages import VehicleAtStage
from pqota.runner.simulation import Simulation
from vehicle_client.simulation.api import Observation

_IMAGE_BYTES = 4096
# The first may be spent on catching up: a new identity, or a manifest that renews the metadata.
_POLLS = 2


def standings(simulation: Simulation, release: int) -> list[VehicleAtStage]:
    """`release` is a counter above every image's."""
    with simulation.twin() as twin:
        forgeries = _attack(twin)
    with simulation.twin() as twin:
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
        for name, vehicle in simulation.fleet.vehicles.items()
    ]


def _attack(twin: Simulation) -> dict[str, tuple[bool, str]]:
    """The quantum attacker aims at the Primary: a Secondary has its checks and its own."""
    keys = [key.to_pem() for key in twin.program.keys.classical()]
    new_attempt = partial(Attempt, "probe", "quantum", 0, str(twin.program.keys.suite()), ())
    vehicles = list(twin.fleet.vehicles.values())
    for group in {each.group.name: each.group for each in vehicles}.values():
        victims = [each for each in vehicles if each.group.name == group.name]
        hardware = group.primary.hardware
        order = AttackOrder(
            kind="quantum", vehicles=ids(victims), hardware=hardware, stolen_keys=keys
        )
        twin.mount(new_attempt, order)
    polls = {poll.vehicle: poll for poll in twin.poll(vehicles, "attacking a copy")}
    twin.debrief()
    return {
        attempt.vehicle.id: _forgery(attempt, polls[attempt.vehicle.id])
        for attempt in twin.attempts
    }


def _forgery(attempt: Attempt, poll: Observation) -> tuple[bool, str]:
    if attempt.error or attempt.account is None:
        raise Unavailable(f"a copy of {attempt.vehicle.id} could not be attacked: {attempt.error}")
    if attempt.outcome is Outcome.SUCCEEDED:
        return True, attempt.account.method
    if rejection := poll.cycle.rejection:
        return False, f"{rejection.code}: {rejection.detail}"
    if reason := poll.cycle.failure or poll.cycle.waiting:
        return False, f"it takes no update at all: {reason}"
    raise Unavailable(f"a copy of {attempt.vehicle.id} neither rejected nor took a forged image")


def _update(twin: Simulation, release: int) -> dict[str, str]:
    """Release an image to every ECU. Return why, for each vehicle in which one went without."""
    vehicles = list(twin.fleet.vehicles.values())
    images: dict[str, Image] = {}
    for hardware in dict.fromkeys(e.hardware for each in vehicles for e in each.ecus.values()):
        name = f"{twin.program.id}-{len(images)}"
        details = ImageDetails(hardware_id=hardware, release=release)
        images[hardware] = twin.program.signer.add_image(
            twin.program.id, name, details, generated(name, _IMAGE_BYTES)
        ).image
        twin.program.assign(
            [name], ids(vehicles)
        )  # each alone, so that none is held back by another
    for vehicle in vehicles:
        vehicle.latest_release = images
    polls: dict[str, Observation] = {}
    for _ in range(_POLLS):
        vehicles = [each for each in vehicles if not all(each.progress())]
        polls |= {poll.vehicle: poll for poll in twin.poll(vehicles, "updating a copy")}
    stranded = [each for each in vehicles if not all(each.progress())]
    return {
        each.id: _stranding(polls[each.id], twin.program.reported(each.id)) for each in stranded
    }


def _stranding(poll: Observation, director: VehicleStatus) -> str:
    cycle = poll.cycle
    if cycle.rejection:
        return f"{cycle.rejection.code}: {cycle.rejection.detail}"
    if director.refused:
        return f"the Director refuses its {director.refused.detail}"
    return cycle.failure or cycle.waiting or "it did not install the release"
