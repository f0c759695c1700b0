"""`pqota attack`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ota_core.errors import Unavailable
from ota_core.io.files import draft_of, write_chunks
from ota_core.io.progress import working
from pqota.cli.common import Data, check_new_files, command_group, connected, note, print_table, say

commands = command_group("attack", "Attack a vehicle of your own stack, to see how it reacts.")
_Vehicle = Annotated[str, typer.Option(metavar="ID", help="One that has checked in.")]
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
    data: Data = None,
) -> None:
    """Start an attack, in place of any other on that vehicle. It goes on until it is stopped.

    Example: pqota attack start rollback --vehicle car-1
    """
    from pqota.operator.attacks import VehicleAttacks

    with connected(data) as operator:
        target = VehicleAttacks.on(operator, program, vehicle)
        engagement = target.start(kind, hardware, image, payload, capture)
    say(f"Attacking {vehicle}. {engagement.method}")
    say(f"It has succeeded if {engagement.goal}.")
    if target.is_met_already(engagement):
        note("Warning: it runs that already, so only a rejection will tell you anything.")
    note("Next: `pqota-vehicle update` and `pqota-vehicle status` on the vehicle, and then")
    note(f"  pqota attack stop --vehicle {vehicle}")


@commands.command()
def stop(vehicle: _Vehicle, program: _Program = None, data: Data = None) -> None:
    """Stop the attack on a vehicle, and say what was sent.

    Example: pqota attack stop --vehicle car-1
    """
    from pqota.operator.attacks import VehicleAttacks

    with connected(data) as operator:
        status = VehicleAttacks.on(operator, program, vehicle).stop()
    if status is None:
        say(f"{vehicle} was not under attack")
        return
    say(f"Stopped {status.kind} on {vehicle}")
    if sent := status.engagements[vehicle].sent:
        print_table(("PATH", "SENT"), ((each.path, each.what) for each in sent))
    else:
        say("Nothing was altered: the vehicle did not poll, or asked for nothing that it aims at.")
    if status.crash:
        raise Unavailable(f"the attack crashed, so it shows nothing: {status.crash}")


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
