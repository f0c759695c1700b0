"""`pqota vehicle`."""

import json
import time
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ota_core.errors import InvalidInput, suggest
from ota_core.io.files import PRIVATE, draft_of
from ota_core.io.progress import working
from ota_core.package.image import Image
from pqota.cli.common import (
    AsJson,
    Data,
    Program,
    check_output_file,
    command_group,
    connected,
    note,
    print_table,
    say,
    warn_of_expiry,
)

if TYPE_CHECKING:
    from cloud_repo.api import EcuStatus, VehicleStatus
    from ota_core.uptane.enrolment import ProvisioningFile
    from pqota.operator.tasks import Operator

commands = command_group("vehicle", "Enrol vehicles, and see what their ECUs run.")
_Vehicle = Annotated[str, typer.Argument(metavar="ID")]
_ProvisioningFile = Annotated[
    Path, typer.Option(metavar="FILE", help="The provisioning file to write.")
]
_PROGRESS_EVERY = 100
_REJECTIONS_SHOWN = 3


@commands.command()
def enrol(
    vehicle: _Vehicle,
    program: Program,
    primary: Annotated[str, typer.Option(metavar="HARDWARE", help="The Primary's hardware id.")],
    out: _ProvisioningFile,
    secondary: Annotated[
        list[str] | None, typer.Option(metavar="HARDWARE", help="Once for each Secondary.")
    ] = None,
    data: Data = None,
) -> None:
    """Add a vehicle, and write its provisioning file, which holds a single-use token.

    Until the token is used, enrolling again replaces it.

    Example: pqota vehicle enrol car-1 --program sedan --primary gateway --out car-1.json
    """
    hardware = [primary, *(secondary or [])]
    _provision(
        out, program, vehicle, data, lambda operator: operator.enrol(program, vehicle, hardware)
    )


@commands.command("import")
def import_fleet(
    file: Annotated[Path, typer.Argument(metavar="CSV", help="One ECU a row.")],
    program: Program,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For each vehicle's ID.json.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and change nothing.")] = False,
    new_tokens: Annotated[
        bool, typer.Option("--new-tokens", help="Void and replace tokens that are still unused.")
    ] = False,
    data: Data = None,
) -> None:
    """Enrol every vehicle of a spreadsheet, which has the columns vehicle, hardware and primary.

    A mistake in any row enrols nobody. After an interruption, run it again.

    Example: pqota vehicle import fleet.csv --program sedan --out provisioning
    """
    from pqota.operator.importing import FleetImport
    from pqota.scenario.spreadsheet.fleet_file import read_fleet

    sheet = read_fleet(file)
    fleet = sheet.vehicles
    for clause in sheet.unused:
        note(f"Warning: in {file}, {clause}.")
    if out.exists() and not out.is_dir():
        raise InvalidInput(f"cannot write to {out}: it is not a folder")
    with connected(data) as operator:
        job = FleetImport(operator, program, out)
        with working("Checking the rows"):
            plan = job.plan(fleet, new_tokens=new_tokens)

        def progress(count: int) -> None:
            if not count % _PROGRESS_EVERY:
                note(f"{count:,} of {len(plan.due):,}")

        if not dry_run:
            job.carry_out(plan, progress)
    verb, earlier = "Would enrol" if dry_run else "Enrolled", plan.done + plan.elsewhere
    say(f"{verb} {len(plan.due):,} of {len(fleet):,} vehicles; {earlier:,} had been already")
    if plan.elsewhere:
        note(f"Warning: {plan.elsewhere:,} of those have no file in {out}; see --new-tokens.")
    if plan.due and not dry_run:
        note(f"Keep {out} secret, and give each vehicle's file to `pqota-vehicle provision`.")


@commands.command()
def readmit(
    vehicle: _Vehicle,
    program: Program,
    out: _ProvisioningFile,
    ecu: Annotated[
        list[str] | None, typer.Option(metavar="HARDWARE", help="Once for each. Default: all.")
    ] = None,
    data: Data = None,
) -> None:
    """Write a provisioning file whose token admits new keys: of a replaced ECU, or a revoked one.

    Example: pqota vehicle readmit car-1 --program sedan --ecu brake-ecu --out car-1.json
    """
    _provision(
        out, program, vehicle, data, lambda operator: operator.readmit(program, vehicle, ecu or [])
    )


@commands.command("reset-counters")
def reset_counters(vehicle: _Vehicle, program: Program, data: Data = None) -> None:
    """Let a vehicle whose reports are refused as replayed count afresh. Old reports stay refused.

    Example: pqota vehicle reset-counters car-1 --program sedan
    """
    with connected(data) as operator:
        operator.repository.reset_counters(program, vehicle)
    time.sleep(1)  # attested time has whole seconds, and a report of this one would count as old
    say(f"Each ECU of {vehicle} may count afresh from its next report")
    note("If someone else has signed as one of them, replace its keys too.")


@commands.command()
def retire(
    vehicle: _Vehicle,
    program: Program,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the audit log.")] = "",
    data: Data = None,
) -> None:
    """Stop believing and directing a vehicle, for good. Its records stay, and its id stays taken.

    Example: pqota vehicle retire car-1 --program sedan --reason scrapped
    """
    with connected(data) as operator:
        operator.retire(program, vehicle, reason)
    say(f"Retired {vehicle}")


@commands.command()
def history(
    vehicle: _Vehicle, program: Program, as_json: AsJson = False, data: Data = None
) -> None:
    """Show what a vehicle has been offered, has installed and has refused, oldest first.

    Example: pqota vehicle history car-1 --program sedan
    """
    with connected(data) as operator:
        found = operator.repository.vehicle_history(program, vehicle)
    if as_json:
        typer.echo(found.model_dump_json())
    else:
        rows = ((_time(each.time), each.event, each.detail) for each in found.events)
        print_table(("TIME", "EVENT", "DETAIL"), rows)


def _provision(
    out: Path,
    program: str,
    vehicle: str,
    data: Path | None,
    issue: Callable[["Operator"], "ProvisioningFile"],
) -> None:
    from pqota.operator.provisioning_files import contents, earlier_file

    check_output_file(out)
    earlier_file(out, program, vehicle)
    # The file is open before the token exists.
    with connected(data) as operator, draft_of(out, mode=PRIVATE) as draft:
        provisioning = issue(operator)
        draft.write_bytes(contents(provisioning))
    say(f"Wrote {out} for {', '.join(ecu.id for ecu in provisioning.ecus)}")
    note(f"Keep it secret, and give it to `pqota-vehicle provision`. It names {provisioning.url}")


@commands.command("list")
def list_vehicles(
    program: Program,
    only: Annotated[
        str | None, typer.Option(metavar="FLAG", help="Such as behind, overdue or refused.")
    ] = None,
    as_json: AsJson = False,
    data: Data = None,
) -> None:
    """List a program's vehicles, with the flags of those that need attention.

    Example: pqota vehicle list --program sedan --only behind
    """
    from cloud_repo.api import VehicleFlag

    if only is not None and only not in set(VehicleFlag):
        raise InvalidInput(f"unknown flag {only!r}; {suggest(only, VehicleFlag)}")
    flag = VehicleFlag(only) if only else None
    with connected(data) as operator:
        vehicles = list(operator.repository.all_vehicles(program, flag))
        warn_of_expiry(operator, program)
    if as_json:
        typer.echo(json.dumps({"vehicles": [each.model_dump(mode="json") for each in vehicles]}))
    else:
        rows = ((e.id, _last_seen(e), ",".join(e.flags) or "-", _tally(e)) for e in vehicles)
        print_table(("VEHICLE", "LAST SEEN", "FLAGS", "ECUS"), rows)


@commands.command()
def show(vehicle: _Vehicle, program: Program, as_json: AsJson = False, data: Data = None) -> None:
    """Show what each ECU runs, by its own signed report.

    Example: pqota vehicle show car-1 --program sedan
    """
    with connected(data) as operator:
        status = operator.repository.vehicle_status(program, vehicle)
        names = () if as_json else sorted({ecu.campaign for ecu in status.ecus if ecu.campaign})
        campaigns = [operator.repository.campaign_status(program, name) for name in names]
    if as_json:
        typer.echo(json.dumps(status.model_dump(mode="json")))
        return
    say(f"{status.id}, last seen: {_last_seen(status)}")
    if status.flags:
        say(f"Flags: {', '.join(status.flags)}")
    for campaign in campaigns:
        if campaign.reason:
            say(f"Its campaign {campaign.id} is paused: {campaign.reason}")
    rows = (
        (
            ecu.id,
            "primary" if ecu.primary else "secondary",
            _image(ecu.installed),
            ecu.assigned or "-",
            ecu.state,
        )
        for ecu in status.ecus
    )
    print_table(("ECU", "ROLE", "RUNS", "ASSIGNED", "STATE"), rows)
    if status.refused:
        say(f"Its manifest was refused as {status.refused.code}: {status.refused.detail}")
    if status.waiting:
        say(f"The vehicle is waiting: {status.waiting}")
    for ecu in status.ecus:
        _remark_on(ecu)


def _remark_on(ecu: "EcuStatus") -> None:
    if ecu.silent:
        say(f"{ecu.id} is silent; last report: {_time(ecu.last_report)}")
    if ecu.held_back:
        say(f"{ecu.id} is held back: {ecu.held_back}")
    if ecu.fell_back_from:
        say(f"{ecu.id} fell back from {_image(ecu.fell_back_from)}")
    for rejection in ecu.rejections[-_REJECTIONS_SHOWN:]:
        say(f"{ecu.id} has reported {rejection.code}: {rejection.detail}")


def _tally(vehicle: "VehicleStatus") -> str:
    states = Counter("silent" if ecu.silent else ecu.state.value for ecu in vehicle.ecus)
    return ", ".join(f"{count} {state}" for state, count in sorted(states.items()))


def _last_seen(vehicle: "VehicleStatus") -> str:
    if vehicle.retired:
        return f"{_time(vehicle.last_seen)} (retired)"
    if not vehicle.activated:
        return "never (token unused)"
    return _time(vehicle.last_seen) + (" (overdue)" if vehicle.overdue else "")


def _time(when: datetime | None) -> str:
    return f"{when:%Y-%m-%d %H:%M:%S} UTC" if when else "never"


def _image(image: Image | None) -> str:
    if image is None:
        return "-"
    label = f", {image.label}" if image.label else ""
    return f"{image.name} (release {image.release}{label})"
