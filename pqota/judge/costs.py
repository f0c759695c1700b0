"""What each suite costs, from the undisturbed polls of a run. docs/report.md gives the method."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any

from pqota.results.models import (
    Event,
    ModelledSeconds,
    PollCost,
    Results,
    RunResult,
    SuiteCost,
    YearCost,
)
from pqota.scenario.model.fleet import Group
from pqota.scenario.model.links import LINKS

KINDS = {"idle": "Idle poll", "update": "Update", "rotation": "Key rotation"}
UPDATES_A_YEAR = 4
ROTATIONS_A_YEAR = 1
FLEET = 100_000
_YEAR_SECONDS = 365 * 86400
_DISTURBANCES = ("drops", "attacks_read", "rejection", "failure", "faults", "fell_back", "waiting")

_Poll = dict[str, Any]


@dataclass
class _Samples:
    polls: defaultdict[str, list[_Poll]] = field(default_factory=lambda: defaultdict(list))
    rotated_keys: dict[str, None] = field(default_factory=dict)


def suite_costs(
    events: Sequence[Event], groups: Mapping[str, Group], image_bytes: Mapping[str, int]
) -> list[SuiteCost]:
    """`groups` is by vehicle. Groups stay apart: traffic depends on their ECUs too."""
    by_name = {group.name: group for group in groups.values()}
    found: defaultdict[tuple[str, str], _Samples] = defaultdict(_Samples)
    for poll, kind, keys in _classified(events, groups):
        samples = found[groups[poll["vehicle"]].name, poll["signing"]]
        samples.polls[kind].append(poll)
        samples.rotated_keys |= dict.fromkeys(keys)
    costs = []
    for (name, signing), samples in found.items():
        idle, update, rotation = (_cost(samples.polls[kind], image_bytes) for kind in KINDS)
        costs.append(
            SuiteCost(
                group=name,
                signing=signing,
                ecus=len(by_name[name].ecus),
                idle=idle,
                update=update,
                rotation=rotation,
                rotated_keys=list(samples.rotated_keys),
                year=_year(by_name[name].poll, idle, update, rotation) if idle else None,
            )
        )
    return costs


def _classified(
    events: Sequence[Event], groups: Mapping[str, Group]
) -> Iterator[tuple[_Poll, str, Sequence[str]]]:
    """The polls that count, each with its kind and the keys that it saw replaced."""
    rotations: list[list[str]] = []
    # A poll counts only after a sound one: otherwise it resumes, or catches up on, other work.
    last_sound: dict[str, tuple[_Poll, int]] = {}
    faulty: set[str] = set()
    for event in events:
        details = event.details
        if event.event == "rotate" and details["published"]:
            rotations.append(details["keys"])
        elif event.event in ("fault", "swap", "enrol"):
            touched = set(details["groups"])
            last_sound = {
                v: last for v, last in last_sound.items() if groups[v].name not in touched
            }
            if event.event == "fault":
                faulty = faulty - touched if details["kind"] == "clear" else faulty | touched
        elif event.event == "poll":
            group, last = groups[details["vehicle"]], last_sound.pop(details["vehicle"], None)
            if group.name in faulty or any(map(details.get, _DISTURBANCES)):
                continue
            last_sound[details["vehicle"]] = details, len(rotations)
            if last is None or not _is_fair_sample(group, details["signing"]):
                continue
            missed = rotations[last[1] :]
            has_new_root = details["root_versions"] != last[0]["root_versions"]
            if not has_new_root and not missed:
                yield details, "update" if details["installed"] else "idle", ()
            elif has_new_root and len(missed) == 1 and not details["installed"]:
                yield details, "rotation", missed[0]


def _is_fair_sample(group: Group, signing: str) -> bool:
    """A control, or an ECU that skips half of a hybrid, would make the suite look cheap."""
    needed = set(signing.split("+"))
    verifies_all = all(
        ecu.algorithms is None or needed <= set(ecu.algorithms) for ecu in group.ecus
    )
    return verifies_all and (group.client, group.director) == ("uptane", "strict")


def _cost(polls: Sequence[_Poll], image_bytes: Mapping[str, int]) -> PollCost | None:
    if not polls:
        return None
    requests = fmean(poll["requests"] for poll in polls)
    down, up = (round(fmean(poll[way] for poll in polls)) for way in ("bytes_down", "bytes_up"))
    images = fmean(
        sum(image_bytes[name] for name in {*poll["installed"].values()}) for poll in polls
    )
    on_links = {name: round(link.seconds(requests, down, up), 3) for name, link in LINKS.items()}
    return PollCost(
        samples=len(polls),
        requests=round(requests, 2),
        bytes_down=down,
        bytes_up=up,
        image_bytes=round(images),
        cpu_seconds=round(median(poll["cpu_seconds"] for poll in polls), 6),
        verification_seconds=round(median(poll["verification_seconds"] for poll in polls), 6),
        link_time=ModelledSeconds(seconds=on_links),
    )


def _year(
    interval: int, idle: PollCost, update: PollCost | None, rotation: PollCost | None
) -> YearCost:
    """Each update and rotation takes the place of an idle poll."""
    polls = _YEAR_SECONDS / interval
    updates = min(UPDATES_A_YEAR, int(polls)) if update else 0
    rotations = min(ROTATIONS_A_YEAR, int(polls) - updates) if rotation else 0
    counts = ((idle, polls - updates - rotations), (update, updates), (rotation, rotations))
    terms = [(cost, count) for cost, count in counts if cost]
    total = round(sum(cost.total_bytes * count for cost, count in terms))
    return YearCost(
        polls=round(polls, 2),
        updates=updates,
        rotations=rotations,
        overhead_bytes=round(sum(cost.overhead_bytes * count for cost, count in terms)),
        vehicle_bytes=total,
        fleet_vehicles=FLEET,
        fleet_bytes=total * FLEET,
    )


@dataclass(frozen=True)
class Comparison:
    """One group of one scenario under each suite that it met: like with like."""

    scenario: str
    group: str
    costs: list[SuiteCost]

    def sampled(self) -> set[tuple[str, str]]:
        return {(c.signing, kind) for c in self.costs for kind in KINDS if getattr(c, kind)}

    def of(self, kind: str) -> list[tuple[SuiteCost, PollCost]]:
        return [(cost, poll) for cost in self.costs if (poll := getattr(cost, kind))]


def comparisons(results: Results) -> list[Comparison]:
    """Few tables that together have every kind of sample; that with the most suites first."""
    found: dict[tuple[str, str], Comparison] = {}
    for run in results.runs:
        for cost in run.costs:
            blank = Comparison(run.scenario, cost.group, [])
            found.setdefault((run.file, cost.group), blank).costs.append(cost)
    chosen: list[Comparison] = []
    shown: set[tuple[str, str]] = set()
    while best := max(found.values(), key=lambda each: len(each.sampled() - shown), default=None):
        if best.sampled() <= shown:
            break
        chosen.append(best)
        shown |= best.sampled()
    return sorted(chosen, key=lambda each: -len(each.costs))


def unsampled_suites(runs: Sequence[RunResult]) -> list[str]:
    used = [suite for run in runs for suite in (run.signing, *_rotated_to(run))]
    sampled = {cost.signing for run in runs for cost in run.costs}
    return [suite for suite in dict.fromkeys(used) if suite not in sampled]


def _rotated_to(run: RunResult) -> list[str]:
    return [rotation.to for rotation in run.rotations if rotation.to and rotation.published]
