"""Vehicles that fared alike, gathered, so that a page is no longer for a larger fleet."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from pqota.results.models import RotationResult, RunResult, StrandedEcu, VehicleResult
from pqota.results.stages import StageResult, VehicleAtStage

STATES = {
    "sound": "neither",
    "stranded": "stranded",
    "forgeable": "forgeable",
    "both": "forgeable and stranded",
}
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Segment:
    """One part of a stage's bar, placed in percent."""

    state: str
    count: int
    start: float
    width: float


def state_of(vehicle: VehicleAtStage) -> str:
    if vehicle.forgeable:
        return "both" if vehicle.stranded else "forgeable"
    return "stranded" if vehicle.stranded else "sound"


def segments(stage: StageResult) -> Iterator[Segment]:
    counts = Counter(map(state_of, stage.vehicles))
    # One vehicle in ten thousand must still be seen.
    weights = {state: max(count / len(stage.vehicles), 0.01) for state, count in counts.items()}
    start = 0.0
    for state in filter(counts.__contains__, STATES):
        width = 100 * weights[state] / sum(weights.values())
        yield Segment(state, counts[state], round(start, 2), round(width, 2))
        start += width


def alike_standings(stage: StageResult) -> list[list[VehicleAtStage]]:
    def key(each: VehicleAtStage) -> Hashable:
        reasons = (each.forgeable_reason, each.stranded_reason or "")
        return each.group, state_of(each), *(reason.replace(each.id, "") for reason in reasons)

    return _gathered(stage.vehicles, key)


def alike_strandings(rotation: RotationResult) -> list[list[StrandedEcu]]:
    return _gathered(rotation.would_strand, lambda each: each.reason.replace(each.vehicle, ""))


def alike_vehicles(run: RunResult) -> list[list[VehicleResult]]:
    def key(vehicle: VehicleResult) -> Hashable:
        ecus = (
            (e.image_before, e.sha256, e.release, e.reported_sha256, e.identity, str(e.algorithms))
            for e in vehicle.ecus
        )
        return vehicle.group, tuple(vehicle.rejections), *ecus

    return _gathered(run.vehicles, key)


def _gathered(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    found: dict[Hashable, list[_Item]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return list(found.values())
