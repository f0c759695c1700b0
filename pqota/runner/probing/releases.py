"""Releasing to copied vehicles as the scenario does, to see which ECUs still install."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ota_core.package.image import Image
from pqota.fleet.vehicles import Vehicle
from pqota.judge.probes import Probe
from pqota.judge.releases import Obstacle, obstacle_for
from pqota.runner.probing.copies import poll
from pqota.runner.probing.routes import RELEASE
from pqota.runner.simulation import Simulation
from vehicle_client.simulation.api import Observation

# The first may be spent on catching up: a new identity, or a manifest that renews the metadata.
_POLLS = 2
Release = Mapping[str, Image]  # by hardware


@dataclass
class Delivery:
    """What became of one release, for one ECU."""

    vehicle: Vehicle
    ecu: str
    release: Release
    obstacle: Obstacle | None = None

    def has_arrived(self) -> bool:
        image = self.release[self.vehicle.ecus[self.ecu].hardware]
        running = self.vehicle.running[self.ecu]
        return running is not None and (running.sha256, running.release) == (
            image.sha256,
            image.release,
        )

    def probe(self) -> Probe:
        method = f"A new image is released to {', '.join(self.release)}. It has {_POLLS} polls."
        seen = self.obstacle.detail if self.obstacle else "the ECU installed it"
        return Probe(self.ecu, RELEASE, self.obstacle is not None, seen, method)


def deliver(twin: Simulation, releases: Mapping[str, Release]) -> list[Delivery]:
    """One release to each of those vehicles."""
    vehicles = twin.fleet.vehicles
    for name, release in releases.items():
        twin.program.assign([image.name for image in release.values()], [name])
        vehicles[name].latest_release = dict(release)
    behind = list(releases)
    seen: dict[str, Observation] = {}
    for _ in range(_POLLS):
        seen |= poll(twin, behind)
        behind = [name for name in behind if not all(vehicles[name].progress())]
    deliveries = []
    for name, release in releases.items():
        vehicle, director = vehicles[name], twin.program.reported(name)
        ecus = [ecu for ecu, spec in vehicle.ecus.items() if spec.hardware in release]
        for ecu in ecus:
            deliveries.append(delivery := Delivery(vehicle, ecu, release))
            if not delivery.has_arrived():
                delivery.obstacle = obstacle_for(ecu, ecus, vehicle, seen[name], director)
    return deliveries


def let_the_held_back_follow(twin: Simulation, deliveries: Sequence[Delivery]) -> None:
    """An image that waited for what it requires may come once a later release has."""
    while waiting := [each for each in deliveries if each.obstacle and not each.obstacle.code]:
        if not any(each.has_arrived() for each in waiting):
            poll(twin, list(dict.fromkeys(each.vehicle.id for each in waiting)))
        if not (arrived := [each for each in waiting if each.has_arrived()]):
            return
        for each in arrived:
            each.obstacle = None
