"""Vehicles that fared alike, gathered, so that a page is no longer for a larger fleet."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from pqota.report.words import ranged
from pqota.results.models import RotationResult, RunResult, StrandedEcu, VehicleResult

_FEW = 6  # names, or ranges of them
_Item = TypeVar("_Item")


class Roster:
    """A run's groups. The page lists each one's members, so elsewhere its name can stand in."""

    def __init__(self, run: RunResult) -> None:
        self._group_of = {vehicle.id: vehicle.group for vehicle in run.vehicles}
        self.sizes = Counter(self._group_of.values())
        self.members = {
            vehicles[0].group: ranged(vehicle.id for vehicle in vehicles)
            for vehicles in gathered(run.vehicles, lambda vehicle: vehicle.group)
        }

    def named(self, ids: Iterable[str]) -> list[str]:
        names = []
        for some in gathered(dict.fromkeys(ids), self._group_of.__getitem__):
            group = self._group_of[some[0]]
            if len(some) < self.sizes[group]:
                names += ranged(some)
            elif len(members := self.members[group]) > _FEW:
                names.append(f"all {len(some):,} of the group {group}")
            else:
                names += members
        return names


def alike_strandings(rotation: RotationResult) -> list[list[StrandedEcu]]:
    def key(each: StrandedEcu) -> Hashable:
        return each.ecu.removeprefix(each.vehicle), each.reason.replace(each.vehicle, "")

    return gathered(rotation.would_strand, key)


def alike_vehicles(run: RunResult) -> list[list[VehicleResult]]:
    def key(vehicle: VehicleResult) -> Hashable:
        ecus = (
            (e.image_before, e.sha256, e.release, e.reported_sha256, e.identity, str(e.algorithms))
            for e in vehicle.ecus
        )
        return vehicle.group, tuple(vehicle.rejections), *ecus

    return gathered(run.vehicles, key)


def gathered(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    found: dict[Hashable, list[_Item]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return list(found.values())
