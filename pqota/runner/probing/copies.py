"""Choosing which vehicles and ECUs to copy, and working on the copies."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import TypeVar

from ota_core.errors import InvalidInput, Unavailable
from pqota.fleet.kinds import ecu_likeness, gathered, likeness
from pqota.fleet.vehicles import Vehicle
from pqota.runner.simulation import Simulation
from vehicle_client.simulation.api import LinkQuality, Observation

_KINDS_AT_ONCE = 100
_SOUND = LinkQuality(bytes_per_second=1e9, drops=0, seed="")
_Task = TypeVar("_Task")


def kinds_of(simulation: Simulation, vehicles: Sequence[Vehicle]) -> list[list[Vehicle]]:
    def key(vehicle: Vehicle) -> Hashable:
        attempt = simulation.latest_attempt.get(vehicle.id)
        return likeness(vehicle), attempt and (
            attempt.landed,
            attempt.took_root,
            len(attempt.earlier_harm),
        )

    return gathered(vehicles, key)


def stand_ins(vehicle: Vehicle, also: Callable[[str], Hashable]) -> dict[str, str]:
    """For each ECU, the one to probe in its place. Those alike must agree in `also` as well."""

    def key(ecu: str) -> Hashable:
        return ecu_likeness(vehicle, ecu), also(ecu), *vehicle.conditions[ecu].root_hashes.values()

    classes = gathered(vehicle.ecus, key)
    # The longest name makes the longest metadata.
    chosen = {ecu: max(alike, key=len) for alike in classes for ecu in alike}
    return {ecu: chosen[ecu] for ecu in vehicle.ecus}


def rounds(tasks: Mapping[str, Sequence[_Task]]) -> Iterator[dict[str, _Task]]:
    """By vehicle. One copy of the program serves many vehicles, but one task of each."""
    for turn in zip_longest(*tasks.values()):
        due = [(name, task) for name, task in zip(tasks, turn, strict=True) if task is not None]
        for start in range(0, len(due), _KINDS_AT_ONCE):
            yield dict(due[start : start + _KINDS_AT_ONCE])


def on_a_copy(
    simulation: Simulation,
    tasks: Mapping[str, _Task],
    work: Callable[[Simulation, Mapping[str, _Task]], None],
    give_up: Callable[[str, _Task, str], None],
) -> None:
    """One vehicle's trouble costs only its own answer. A service that is down ends the run."""
    try:
        with simulation.twin(tasks) as twin:
            work(twin, tasks)
    except (Unavailable, InvalidInput) as trouble:
        simulation.check_health()
        for name, task in tasks.items():
            if len(tasks) == 1:
                give_up(name, task, str(trouble))
            else:
                on_a_copy(simulation, {name: task}, work, give_up)


def poll(twin: Simulation, vehicles: Sequence[str]) -> dict[str, Observation]:
    seen = {each.vehicle: each for each in twin.fleet.poll(dict.fromkeys(vehicles, _SOUND))}
    for name, observation in seen.items():
        twin.fleet.vehicles[name].record(observation)
    return seen
