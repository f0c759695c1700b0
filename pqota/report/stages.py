"""What stages found: tallies by finding, and the grid of stages by kind of ECU."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from pqota.report.fleet import gathered
from pqota.results.models import RunResult
from pqota.results.stages import (
    EcuAtStage,
    Finding,
    FindingKind,
    ProbeResult,
    StageResult,
    VehicleAtStage,
)

SAFE, UNKNOWN = "safe", "unknown"
MEANINGS: dict[str, str] = {
    FindingKind.FORGEABLE: "The attacker installs its own software, from the network.",
    FindingKind.FORGEABLE_FROM_PRIMARY: (
        "The attacker installs its own software once it is inside the vehicle: on the bus, or in "
        "the Primary, which is the ECU that goes online."
    ),
    FindingKind.DISRUPTABLE: (
        "The attacker installs nothing of its own, but locks the ECU out of updates, holds it "
        "back unseen, or picks which genuine software it runs."
    ),
    FindingKind.IMPERSONABLE: "The attacker reports to the maker's servers in the ECU's name.",
    FindingKind.READABLE: "The attacker opens the ECU's encrypted software.",
    FindingKind.STRANDED: "Genuine updates no longer install. This needs no attacker.",
    UNKNOWN: "Some probe gave no answer, so the vehicle is not counted as safe.",
    SAFE: "Every probe was answered, and none found anything.",
}
"""Worst first."""


@dataclass
class Tally:
    """One kind of finding, at one stage."""

    kind: FindingKind
    vehicles: dict[str, str] = field(default_factory=dict)  # each one's group
    hardware: Counter[str] = field(default_factory=Counter)
    causes: Counter[tuple[str, str]] = field(default_factory=Counter)  # each with its remedy

    @property
    def commonest_hardware(self) -> list[str]:
        return [name for name, _ in self.hardware.most_common()]


def tallies(stage: StageResult) -> list[Tally]:
    """Worst first."""
    found = {kind: Tally(kind) for kind in FindingKind}
    for vehicle in stage.vehicles:
        for ecu in vehicle.ecus:
            for finding in ecu.findings:
                tally = found[finding.kind]
                tally.vehicles[vehicle.id] = vehicle.group
                tally.hardware[ecu.hardware] += 1
                tally.causes[finding.cause, finding.remedy] += 1
    return [tally for tally in found.values() if tally.vehicles]


def standing(vehicle: VehicleAtStage) -> str:
    if any(ecu.findings for ecu in vehicle.ecus):
        return "unsafe"
    return SAFE if vehicle.safe and not vehicle.unprobed else UNKNOWN


def safe_count(stage: StageResult) -> int:
    return sum(standing(vehicle) == SAFE for vehicle in stage.vehicles)


def unprobed(stage: StageResult) -> list[VehicleAtStage]:
    """Whatever else they were found to be."""
    return [each for each in stage.vehicles if each.unprobed or standing(each) == UNKNOWN]


def bar(stage: StageResult) -> list[tuple[str, int]]:
    counts = Counter(map(standing, stage.vehicles))
    return [(state, counts[state]) for state in (SAFE, UNKNOWN, "unsafe") if counts[state]]


@dataclass
class Fate:
    """ECUs of one cell that fared alike, with the evidence of the first."""

    findings: list[Finding]
    unprobed: str | None
    probes: list[ProbeResult]  # those that found something first
    probed_as: str
    vehicles: list[str]

    @property
    def states(self) -> list[str]:
        kinds: list[str] = [finding.kind for finding in self.findings]
        return [*kinds, UNKNOWN] if self.unprobed else kinds or [SAFE]


@dataclass
class StageCell:
    id: str
    stage: StageResult
    fates: list[Fate]  # none if the vehicles had been retired

    @property
    def vehicles(self) -> int:
        return sum(len(fate.vehicles) for fate in self.fates)

    @property
    def states(self) -> dict[str, int]:
        """How many vehicles are in each; worst first."""
        counts = {
            state: sum(len(fate.vehicles) for fate in self.fates if state in fate.states)
            for state in MEANINGS
        }
        return {state: count for state, count in counts.items() if count}


@dataclass
class StageRow:
    group: str
    hardware: str
    primary: bool
    cells: list[StageCell]  # one for each stage


def stage_grid(run: RunResult, prefix: str) -> list[list[StageRow]]:
    """The rows of each group, with the groups that ended worst first. Ids start with `prefix`."""
    columns = [dict(_fates(stage, run)) for stage in run.stages]
    primaries = {
        (vehicle.group, ecu.hardware)
        for stage in run.stages
        for vehicle in stage.vehicles
        for ecu in vehicle.ecus
        if ecu.primary
    }
    rows = []
    for number, kind in enumerate(dict.fromkeys(kind for each in columns for kind in each), 1):
        cells = [
            StageCell(f"{prefix}-{number}-{place}", stage, column.get(kind, []))
            for place, (stage, column) in enumerate(zip(run.stages, columns, strict=True), 1)
        ]
        rows.append(StageRow(*kind, primary=kind in primaries, cells=cells))

    def ending(group: Sequence[StageRow]) -> int:
        states = (state for row in group for state in row.cells[-1].states)
        return min(map(list(MEANINGS).index, states), default=len(MEANINGS))

    return sorted(gathered(rows, lambda row: row.group), key=ending)


_Member = tuple[VehicleAtStage, EcuAtStage]


def _fates(stage: StageResult, run: RunResult) -> Iterator[tuple[tuple[str, str], list[Fate]]]:
    probes = {each[0].ecu: each for each in gathered(stage.probes, lambda probe: probe.ecu)}
    fitted = {vehicle.id: vehicle.ecus for vehicle in run.vehicles}

    def ecus(vehicle: VehicleAtStage) -> list[EcuAtStage]:
        """One of which nothing was learnt still has its rows."""
        return vehicle.ecus or [
            EcuAtStage(id=e.id, hardware=e.hardware, primary=False, findings=[], probed_as=e.id)
            for e in fitted[vehicle.id]
        ]

    def doubt(vehicle: VehicleAtStage) -> str | None:
        return vehicle.unprobed or ("It was not probed." if standing(vehicle) == UNKNOWN else None)

    def result(member: _Member) -> Hashable:
        vehicle, ecu = member
        findings = ((each.kind, each.cause, each.remedy) for each in ecu.findings)
        return (doubt(vehicle) or "").replace(vehicle.id, ""), *findings

    def fate(members: list[_Member]) -> Fate:
        vehicle, ecu = members[0]
        evidence = sorted(
            probes.get(ecu.probed_as, ()), key=lambda each: (True, None, False).index(each.found)
        )
        vehicles = list(dict.fromkeys(each.id for each, _ in members))
        return Fate(ecu.findings, doubt(vehicle), evidence, ecu.probed_as, vehicles)

    members = ((vehicle, ecu) for vehicle in stage.vehicles for ecu in ecus(vehicle))
    for cell in gathered(members, lambda member: (member[0].group, member[1].hardware)):
        vehicle, ecu = cell[0]
        yield (vehicle.group, ecu.hardware), list(map(fate, gathered(cell, result)))
