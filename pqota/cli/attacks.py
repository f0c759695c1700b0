"""`pqota attack`."""

import json
import os
import re
from pathlib import Path
from typing import Annotated

import typer

from ota_core.errors import InvalidInput, Unavailable
from ota_core.io.files import draft_of, write_chunks
from ota_core.io.progress import working
from pqota.cli.common import (
    AsJson,
    Data,
    check_new_files,
    command_group,
    connected,
    note,
    print_table,
    say,
)

commands = command_group("attack", "Attack a vehicle of your own stack, to see how it reacts.")
_Vehicle = Annotated[str, typer.Option(metavar="ID", help="One that is enrolled.")]
_Program = Annotated[
    str | None, typer.Option(metavar="NAME", help="Needed if several programs have that vehicle.")
]


@commands.command()
def start(
    kind: str,
    vehicle: _Vehicle,
    program: _Program = None,
    hardware: Annotated[
        str | None, typer.Option(metavar="ID", help="The ECU to aim at, if it matters.")
    ] = None,
    image: Annotated[
        str | None, typer.Option(metavar="NAME", help="The published image to replay.")
    ] = None,
    payload: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The firmware to inject.")
    ] = None,
    capture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replay from what `attack save` wrote.")
    ] = None,
    unnamed: Annotated[
        bool,
        typer.Option(
            "--unnamed",
            help="Take requests that name no vehicle for this one's, even before it has asked the "
            "Director for anything. The default in a program of one vehicle.",
        ),
    ] = False,
    data: Data = None,
) -> None:
    """Start an attack, in place of any other on that vehicle. It goes on until it is stopped.

    Example: pqota attack start rollback --vehicle car-1
    """
    from pqota.operator.attacks import VehicleAttacks

    with connected(data) as operator:
        target = VehicleAttacks.on(operator, program, vehicle)
        engagement = target.start(kind, hardware, image, payload, capture, owns_unnamed=unnamed)
    say(f"Attacking {vehicle}. {engagement.method}")
    say(f"It has succeeded if {engagement.goal}.")
    if target.is_met_already(engagement):
        note("Warning: it runs that already, so only a rejection will tell you anything.")
    if unnamed:
        note("Warning: any other client that never names its vehicle is attacked too.")
    note("Next: `pqota-vehicle update` and `pqota-vehicle status` on the vehicle, and then")
    note(f"  pqota attack stop --vehicle {vehicle}")


@commands.command()
def stop(
    vehicle: _Vehicle,
    program: _Program = None,
    installed: Annotated[
        str | None,
        typer.Option(metavar="SHA256", help="Of the image that the attacked ECU really runs."),
    ] = None,
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where attack.json and junit.xml go.")
    ] = None,
    data: Data = None,
) -> None:
    """Stop the attack on a vehicle, and give a verdict.

    It exits with 1 if the attack succeeded. With --json or --out, it also does for no verdict.

    Example: pqota attack stop --vehicle car-1
    """
    from pqota.operator.attacks import VehicleAttacks
    from pqota.report.files import check_output_folder
    from pqota.report.stopped_attack import VERDICT_FILES, verdict_lines, write_verdict
    from pqota.results.models import Outcome

    # An attack can be stopped only once, so bad input must be found first.
    if installed is not None and not re.fullmatch("[0-9a-f]{64}", installed := installed.lower()):
        raise InvalidInput("--installed takes the 64 hex digits of the image's SHA-256")
    if out:
        check_output_folder(out, VERDICT_FILES)
    with connected(data) as operator:
        attack, crash = VehicleAttacks.on(operator, program, vehicle).stop(installed)
    if as_json:
        typer.echo(json.dumps(attack.model_dump(mode="json")))
    elif attack.kind is None:
        say(attack.reason)
    else:
        say(f"Stopped {attack.kind} on {vehicle}")
        if attack.sent:
            print_table(("PATH", "SENT"), ((each.path, each.what) for each in attack.sent))
        else:
            say("Nothing was altered.")
        for line in verdict_lines(attack):
            say(line)
    if out:
        write_verdict(attack, out)
    if crash:
        raise Unavailable(f"the attack crashed, so it shows nothing: {crash}")
    if attack.outcome is Outcome.SUCCEEDED or ((as_json or out) and not attack.passed):
        raise typer.Exit(1)


@commands.command()
def save(
    vehicle: _Vehicle,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The capture to write: a zip file.")],
    program: _Program = None,
    data: Data = None,
) -> None:
    """Save the metadata, manifests and packages that the attacker has seen of a vehicle.

    Example: pqota attack save --vehicle car-1 --out car-1.zip
    """
    from pqota.operator.attacks import VehicleAttacks

    check_new_files(out)
    with connected(data) as operator, draft_of(out) as draft, working("Saving"):
        write_chunks(draft, VehicleAttacks.on(operator, program, vehicle).capture())
    say(f"Wrote {out}")


@commands.command("list")
def list_attacks() -> None:
    """List the attacks.

    Example: pqota attack list
    """
    from pqota.operator.attacks import listed

    print_table(("ATTACK", "WHERE", "WHAT IT DOES"), listed(os.environ))
