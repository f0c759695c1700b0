"""Vehicles and ECUs that are alike, so that one can be probed for all."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from pqota.fleet.vehicles import Vehicle

_Item = TypeVar("_Item")


def gathered(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    found: dict[Hashable, list[_Item]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return list(found.values())


def likeness(vehicle: Vehicle) -> Hashable:
    """Steps treat a group as one, but waves and a bad link can leave its vehicles apart."""
    stored = {name: vehicle.conditions[name] for name in vehicle.ecus}
    ecus = (
        (ecu_likeness(vehicle, name), vehicle.running[name], each.floor, each.image_targets)
        for name, each in stored.items()
    )
    return (
        vehicle.group.name,
        tuple(ecus),
        frozenset(vehicle.tried),
        tuple(vehicle.recent_rejections),
    )


def ecu_likeness(vehicle: Vehicle, ecu: str) -> Hashable:
    """All that decides whose signatures it takes, and who can sign or decrypt as it."""
    spec, condition = vehicle.ecus[ecu], vehicle.conditions[ecu]
    abilities = condition.capabilities
    return (
        spec.primary,
        spec.encryption,
        abilities.is_partial,
        abilities.metadata_limit,
        *(abilities.algorithms or ()),
        *condition.root_versions.values(),
        condition.identity,
    )
