"""What `pqota-vehicle status` and `update` say."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel

from ota_core.package.image import Image
from vehicle_client.board.agent import Agent
from vehicle_client.primary.cycle import CycleResult
from vehicle_client.primary.ucm.journal import Journal
from vehicle_client.records import read_or

_LAST_CYCLE = "last-cycle.json"
_HISTORY_LINES = 12


class _LastCycle(BaseModel):
    format: Literal[1] = 1
    result: CycleResult | None = None


def remember(agent: Agent, result: CycleResult) -> None:
    data = _LastCycle(result=result).model_dump_json().encode()
    if agent.storage.read(_LAST_CYCLE) != data:
        agent.storage.write(_LAST_CYCLE, data)


def describe_cycle(result: CycleResult) -> Iterator[str]:
    for ecu, image in result.installed.items():
        yield f"installed {_image(image)} on {ecu}"
    for ecu, image in result.fell_back.items():
        yield f"fell back from {_image(image)} on {ecu}"
    for ecu in result.silent:
        yield f"silent: {ecu}"
    for ecu, code in result.refused.items():
        yield f"refused: the Director calls the report of {ecu} {code}"
    for earlier in result.earlier_rejections:
        yield f"reported from earlier: {earlier.as_error()}"
    for rejection in result.rejections or filter(None, [result.rejection]):  # 0.1.0 kept the first
        yield f"rejected: {rejection.as_error()}"
    if result.failure:
        yield f"failed: {result.failure}"
    elif result.waiting:
        yield f"waiting: {result.waiting}"
    if result.stale:
        yield f"stale: {result.stale}"
    if result == CycleResult():
        yield "up to date"


def status(agent: Agent) -> dict[str, Any]:
    """It reads records alone: no lock, no hook and no network."""
    ecu, enrolment = agent.ecu(), agent.enrolment()
    state, journal = ecu.state, Journal(agent.storage, lambda: ecu.state.time)
    last_cycle = read_or(_LastCycle(), agent.storage, _LAST_CYCLE).result
    return {
        "format": 1,
        "program": enrolment.program,
        "vehicle": enrolment.vehicle,
        "ecu": enrolment.own.id,
        "primary": enrolment.own.primary,
        "slot": state.active,
        "installed": ecu.slots.confirmed,
        "staged": ecu.slots.staged,
        "trial": state.trial,
        "fell_back_from": state.fell_back_from,
        "floor": state.floor,
        "time": state.time,
        "root_versions": state.root_versions,
        "unreported_rejection": state.rejection,
        "alarms": [each.rejection for each in state.alarms],
        "vehicle_ecus": journal.installed,
        "waiting": journal.waiting,
        "stale": last_cycle and last_cycle.stale,
        "last_cycle": last_cycle,
        "history": journal.history,
    }


def describe_status(fields: dict[str, Any]) -> Iterator[str]:
    role = "Primary" if fields["primary"] else "Secondary"
    roots = ", ".join(f"{name} {version}" for name, version in fields["root_versions"].items())
    yield f"ECU          {fields['ecu']} ({role}, program {fields['program']})"
    yield f"Runs         {_image(fields['installed'])} in slot {fields['slot']}"
    if fields["staged"]:
        yield f"Spare slot   {_image(fields['staged'])}: {fields['trial']}"
    if fields["fell_back_from"]:
        yield f"Fell back    from {_image(fields['fell_back_from'])}"
    yield f"Floor        release {fields['floor']}"
    yield f"Roots        {roots}"
    yield f"Time         {fields['time']:%Y-%m-%d %H:%M:%S} UTC, as last attested"
    for rejection in fields["alarms"]:
        yield f"To report    {rejection.as_error()}"
    for ecu, image in fields["vehicle_ecus"].items():
        if ecu != fields["ecu"]:
            yield f"Secondary    {ecu} runs {_image(image)}"
    for line in describe_cycle(fields["last_cycle"]) if fields["last_cycle"] else ():
        yield f"Last cycle   {line}"
    for entry in fields["history"][-_HISTORY_LINES:]:
        line = f"{entry.time:%Y-%m-%d %H:%M} {entry.release} {entry.state} {entry.detail}"
        yield f"History      {line.rstrip()}"


def _image(image: Image | None) -> str:
    if image is None:
        return "no managed image"
    label = f", {image.label}" if image.label else ""
    return f"{image.name} (release {image.release}{label})"
