"""A run's events as sentences."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from pqota.report.grid import AttackCell
from pqota.report.words import counted, listed, moment
from pqota.results.models import Event, RunResult


@dataclass
class Line:
    first: int  # simulated seconds
    last: int
    text: str
    vehicles: dict[str, None] = field(default_factory=dict)  # that `text` is said of
    is_hostile: bool = False

    @property
    def when(self) -> str:
        until = f" to {moment(self.last).removeprefix('Day ')}" if self.last != self.first else ""
        return moment(self.first) + until


def run_timeline(run: RunResult) -> list[Line]:
    return _lines(run.events)


def attack_timeline(finding: AttackCell) -> list[Line]:
    """What befell the first of its victims, up to the next attack on it."""
    vehicle, group = finding.vehicles[0], finding.groups[0]
    events, has_begun = [], False
    for event in finding.run.events:
        details = event.details
        if details.get("vehicle", vehicle) != vehicle or group not in details.get(
            "groups", [group]
        ):
            continue
        if event.event == "attack" and details["kind"] != "stop":
            if has_begun:
                break
            has_begun = details["id"] == finding.attack.id
        if "groups" in details:
            event = replace(event, details=details | {"groups": [group]})
        events.append(event)
    return _lines(events)


def _lines(events: Iterable[Event]) -> list[Line]:
    """Between two steps, polls with the same story share a line."""
    lines: list[Line] = []
    open_lines: dict[str, Line] = {}
    latest: dict[str, Line | None] = {}  # by vehicle
    campaigns: dict[str, tuple[str, int]] = {}
    for event in events:
        details, now = event.details, event.seconds
        if event.event == "campaign":
            if campaigns.get(details["id"]) == (place := (details["state"], details["wave"])):
                continue  # only its counts have changed
            campaigns[details["id"]] = place
        if event.event != "poll":
            if text := _step(event):
                lines.append(Line(now, now, text, is_hostile=event.event == "attack"))
                open_lines = {}
            continue
        vehicle, text = details["vehicle"], _poll(details)
        if not text:
            latest[vehicle] = None
            continue
        story = text.replace(vehicle, "")
        line = open_lines.get(story)
        if line is None or (line.first != now and latest.get(vehicle) is not line):
            line = open_lines[story] = Line(
                now, now, text, is_hostile=bool(details["attacks_read"])
            )
            lines.append(line)
        line.last, line.vehicles[vehicle], latest[vehicle] = now, None, line
    return lines


def _step(event: Event) -> str | None:
    groups = listed(event.details.get("groups", ()))
    match event.event, event.details:
        case "release", {"image": image}:
            return f"The OEM releases {image} to {groups}."
        case "campaign", {"id": name, "state": "running", "wave": wave, "images": images}:
            return f"{name} offers {listed(images)} to wave {wave}."
        case "campaign", {"id": name, "state": state, "reason": reason}:
            return f"{name} is {state}{f': {reason}' if reason else ''}."
        case "retire", _:
            return f"Retired: {groups}."
        case "attack", {"kind": "stop"}:
            return f"The attacker leaves {groups} alone."
        case "attack", {"kind": kind}:
            return f"The attacker starts {kind} on {groups}."
        case "recover", _:
            return "The recovery drill begins: the attacker leaves."
        case "rotate", {"keys": keys, "to": suite, "published": published}:
            change = f"{listed(keys, 12) or 'none, but the release floors are reset'}"
            change += f", to {suite}" if suite else ""
            return f"{'Keys are replaced' if published else 'A rotation is only tried'}: {change}."
        case "revoke", {"ecus": ecus}:
            return f"The Director revokes classical identities, of {counted(len(ecus), 'ECU')}."
        case "quantum", _:
            return "The quantum attacker arrives."
        case "stage", {"name": name}:
            return f"The stage {name} is judged, on copies."
        case "fault", {"kind": "clear"}:
            return f"Faults are cleared on {groups}."
        case "fault", {"kind": kind}:
            return f"Fault on {groups}: {kind}."
        case "swap", {"hardware": hardware}:
            return f"The workshop replaces {hardware} in {groups}."
        case "enrol", _:
            return f"Enrolled again, with a new token: {groups}."
        case "park", _:
            return f"Parked: {groups}."
        case "unpark", _:
            return f"Back on the road: {groups}."
    return None


def _poll(poll: dict[str, Any]) -> str:
    """Empty if nothing happened."""
    parts = []
    if poll["attacks_read"]:
        parts.append("read what the attacker sent")
    if poll["faults"]:
        parts.append(f"struck by {listed(poll['faults'])}")
    if poll["installed"]:
        parts.append(f"installed {listed(poll['installed'].values())}")
    if poll["fell_back"]:
        parts.append(f"fell back from {listed(poll['fell_back'].values())}")
    for rejection in poll["rejections"]:
        parts.append(f"rejected with {rejection['code']} ({rejection['detail']})")
    if poll["failure"]:
        parts.append(f"could not finish ({poll['failure']})")
    if poll["waiting"]:
        parts.append(f"waiting ({poll['waiting']})")
    return "; ".join(parts)
