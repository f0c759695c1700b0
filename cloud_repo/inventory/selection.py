"""Choosing what to direct to one vehicle (5.3.2.1). No I/O.

Groups succeed or fall back independently, so each must be safe however the others end. Every rule
concerns two ECUs, which makes that a check of pairs and not of all the outcomes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ota_core.package.image import Image
from ota_core.uptane.targets import Target


@dataclass(frozen=True)
class Software:
    image: Image
    target: Target | None  # None if the Image repository does not list it


@dataclass(frozen=True)
class EcuPosition:
    id: str
    hardware: str
    installed: Software | None  # by its latest signed report
    assigned: str | None
    wanted: Target | None  # the entry for `assigned`, if there still is one
    group: int  # rises with each assignment; 0 for what the factory flashed
    # By image name. One such entry would make the Primary reject the vehicle's other updates too.
    lookup_failures: Mapping[str, str] = field(default_factory=dict)

    @property
    def changes(self) -> bool:
        if self.wanted is None or self.installed is None:
            return self.assigned is not None
        return not self.wanted.image.is_same_software(self.installed.image)

    @property
    def updated(self) -> Software | None:
        return Software(self.wanted.image, self.wanted) if self.wanted else None


@dataclass(frozen=True)
class Selection:
    targets: dict[str, Target]  # by image name, as Director Targets lists them
    held_back: dict[str, str]  # why, by ECU


def select(ecus: Sequence[EcuPosition]) -> Selection:
    """Direct each group that is safe; of two that exclude each other, the one assigned first."""
    moving: set[int] = set()
    held_back: dict[str, str] = {}
    for group in sorted({ecu.group for ecu in ecus if ecu.changes}):
        members = [ecu for ecu in ecus if ecu.changes and ecu.group == group]
        obstacles = (found for ecu in members for found in _obstacles(ecu, ecus, moving))
        if reason := next(obstacles, None):
            held_back |= {ecu.id: reason for ecu in members}
        else:
            moving.add(group)
    return Selection(_directed(ecus, held_back), held_back)


def _obstacles(ecu: EcuPosition, ecus: Sequence[EcuPosition], moving: set[int]) -> Iterator[str]:
    if ecu.wanted is None:
        yield f"{ecu.assigned} is no longer published"
        return
    if failure := ecu.lookup_failures.get(ecu.wanted.image.name):
        yield f"no vehicle could verify {ecu.assigned}: {failure}"
    for hardware in sorted(ecu.wanted.requires.keys() - {other.hardware for other in ecus}):
        yield f"{ecu.assigned} requires a {hardware}, and the vehicle has none"
    for other in ecus:
        if other is ecu:
            continue
        if other.changes and other.group == ecu.group:
            outcomes = [other.updated] if other.wanted else []
        elif other.changes and other.group in moving:
            outcomes = [other.installed, other.updated]
        else:
            outcomes = [other.installed]
        for outcome in outcomes:
            yield from _objections(ecu.updated, other, outcome)
            yield from _objections(outcome, ecu, ecu.updated)


def _objections(own: Software | None, ecu: EcuPosition, runs: Software | None) -> Iterator[str]:
    """What `own` has against `ecu` running `runs`."""
    if own is None or own.target is None:
        return
    verb = "runs" if runs is ecu.installed else "would run"
    lowest = own.target.requires.get(ecu.hardware)
    if lowest is not None and (runs is None or runs.image.release < lowest):
        found = f"{verb} release {runs.image.release}" if runs else "has reported no image"
        yield f"{own.image.name} requires {ecu.hardware}>={lowest}, and {ecu.id} {found}"
    if runs and runs.image.name in own.target.conflicts:
        yield f"{own.image.name} conflicts with {runs.image.name}, which {ecu.id} {verb}"


def _directed(ecus: Sequence[EcuPosition], held_back: Mapping[str, str]) -> dict[str, Target]:
    targets: dict[str, Target] = {}
    for ecu in ecus:
        if ecu.id in held_back:
            target, group = ecu.installed.target if ecu.installed else None, None
        else:
            target, group = ecu.wanted, f"group-{ecu.group}" if ecu.group else None
        if target and target.image.name not in ecu.lookup_failures:
            shared = targets.get(target.image.name, target.undirected())
            recipients = shared.ecus | {ecu.id: ecu.hardware}
            targets[target.image.name] = target.for_ecus(recipients, group or shared.group)
    return targets
