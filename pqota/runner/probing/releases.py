"""Releasing to copied vehicles as the scenario does: who installs, and who else can read along."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

from attacker.api import AttackOrder
from attacker.goals import Discloses
from ota_core.io.streams import sha256_of
from ota_core.package.image import Image
from ota_service.messages.errors import Conflict
from pqota.fleet.kinds import gathered
from pqota.fleet.vehicles import Vehicle
from pqota.judge.probes import AttackRoute, Probe
from pqota.judge.releases import Obstacle, obstacle_for
from pqota.results.stages import FindingKind
from pqota.runner.probing.attacks import mount
from pqota.runner.probing.copies import poll
from pqota.runner.simulation import Simulation
from pqota.scenario.model.fleet import Group
from pqota.scenario.model.schema import Scenario
from vehicle_client.simulation.api import Observation

RELEASE = AttackRoute("A release like the scenario's own", FindingKind.STRANDED, "")
# The first may be spent on catching up: a new identity, or a manifest that renews the metadata.
_POLLS = 2


@dataclass(frozen=True)
class ReleasePlan:
    """The releases of a whole scenario, later ones included, as one group meets them."""

    scenario: Scenario
    group: Group

    def sent(self) -> list[str]:
        return [name for release in self._releases() for name in release]

    def sequence(self) -> list[list[str]]:
        """The latest release of each shape, in the scenario's order."""
        releases = self._releases()
        latest = [
            alike[-1]
            for alike in gathered(releases, lambda names: frozenset(map(self.shape, names)))
        ]
        return sorted(latest, key=releases.index)

    def template(self, hardware: str) -> str | None:
        """For hardware that no release covers, an image that the scenario has for it."""
        fitting = [
            name for name, image in self.scenario.images.items() if image.hardware == hardware
        ]
        return max(
            reversed(fitting), key=lambda name: self.scenario.images[name].encrypted, default=None
        )

    def shape(self, name: str) -> Hashable:
        return self.scenario.images[name].model_dump_json(
            include={"hardware", "encrypted", "supplier", "requires"}
        )

    def _releases(self) -> list[list[str]]:
        steps = (
            step
            for step in self.scenario.steps
            if step.selects(self.group) and self.scenario.takes(step)
        )
        fitting = (
            [n for n in step.released if self.group.has(self.scenario.images[n].hardware)]
            for step in steps
        )
        return list(filter(None, fitting))


def encrypts_everything(scenario: Scenario) -> bool:
    released = [scenario.images[name] for step in scenario.steps for name in step.released]
    return bool(released) and all(image.encrypted for image in released)


def install(
    twin: Simulation, releases: Mapping[str, Mapping[str, Image]]
) -> Iterator[tuple[str, Probe, Obstacle | None]]:
    """`releases` has each vehicle's images, by hardware. Yield for each ECU that they are for."""
    for name, images in releases.items():
        twin.program.assign([image.name for image in images.values()], [name])
        twin.fleet.vehicles[name].latest_release = dict(images)
    behind = list(releases)
    seen: dict[str, Observation] = {}
    for _ in range(_POLLS):
        seen |= poll(twin, behind)
        behind = [name for name in behind if not all(twin.fleet.vehicles[name].progress())]
    for name, images in releases.items():
        vehicle = twin.fleet.vehicles[name]
        ecus = [ecu for ecu, spec in vehicle.ecus.items() if spec.hardware in images]
        director = twin.program.reported(name)
        method = f"A new image is released to {', '.join(images)}. It has {_POLLS} polls."
        for ecu in ecus:
            if _runs(vehicle, ecu, images[vehicle.ecus[ecu].hardware]):
                yield name, Probe(ecu, RELEASE, False, "the ECU installed it", method), None
            else:
                obstacle = obstacle_for(ecu, ecus, vehicle, seen[name], director)
                yield name, Probe(ecu, RELEASE, True, obstacle.detail, method), obstacle


def eavesdrop(twin: Simulation, route: AttackRoute, name: str, ecu: str, image: Image) -> Probe:
    """With every X25519 key, and any key that the attacker has announced in this copy."""
    vehicle = twin.fleet.vehicles[name]
    order = AttackOrder(
        kind="eavesdrop",
        vehicles=[name],
        hardware=vehicle.ecus[ecu].hardware,
        image=image.name,
        x25519_keys=twin.fleet.classical_keys().ecus,
    )
    try:
        account = mount(
            twin, f"listen-{sha256_of([ecu.encode(), image.name.encode()])[:16]}", order
        )
    except Conflict:
        return Probe(
            ecu, route, False, f"no key of {image.name} was sent to it", "The attacker listens."
        )
    loot = (
        twin.attackers[vehicle.group.edge].loot(twin.program.id, name) if account.has_loot else ()
    )
    if account.has_loot and sha256_of(loot) == image.sha256:
        return Probe(ecu, route, True, str(Discloses(sha256=image.sha256)), account.method)
    return Probe(
        ecu,
        route,
        False,
        account.setback.detail if account.setback else "it opened nothing",
        account.method,
    )


def _runs(vehicle: Vehicle, ecu: str, image: Image) -> bool:
    running = vehicle.running[ecu]
    return running is not None and (running.sha256, running.release) == (
        image.sha256,
        image.release,
    )
