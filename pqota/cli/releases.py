"""`pqota release`."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from ota_core.config.fields import MAX_COUNTER, NAME_PATTERN, check_hardware_id
from ota_core.errors import InvalidInput
from ota_core.io.progress import working
from pqota.cli.common import (
    AsJson,
    Data,
    Program,
    command_group,
    connected,
    note,
    print_table,
    say,
    warn_if_empty,
    warn_of_expiry,
)
from pqota.cli.programs import warn_of_growth

commands = command_group("release", "Publish firmware, and assign it to vehicles.")
_Vehicles = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="Only these. Default: all, and any that enrol later."),
]


@commands.command()
def publish(
    file: Annotated[Path, typer.Argument(help="The firmware image.")],
    program: Program,
    hardware_id: Annotated[str, typer.Option(metavar="H", help="The hardware that it is for.")],
    release: Annotated[
        int, typer.Option(min=0, max=MAX_COUNTER, metavar="N", help="The release counter.")
    ],
    label: Annotated[str, typer.Option(help="A version for display, such as 1.10.")] = "",
    name: Annotated[str | None, typer.Option(help="The image's name. Default: H-N.")] = None,
    requires: Annotated[
        list[str] | None,
        typer.Option(metavar="'HW>=N'", help="The lowest release that other hardware must run."),
    ] = None,
    conflicts: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An image that it cannot run beside.")
    ] = None,
    encrypt: Annotated[
        bool, typer.Option("--encrypt", help="Send it encrypted, with a key for each ECU.")
    ] = False,
    vehicle: _Vehicles = None,
    no_assign: Annotated[
        bool, typer.Option("--no-assign", help="Leave it for `pqota release assign`.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even if Image Targets then outgrows an ECU.")
    ] = False,
    data: Data = None,
) -> None:
    """Sign and publish an image, and assign it. After a failure or damage, run it again.

    Example: pqota release publish brake.bin --program sedan --hardware-id brake-ecu --release 2
    """
    if no_assign and vehicle:
        raise InvalidInput("give --vehicle or --no-assign, not both")
    hardware_id = check_hardware_id(hardware_id)
    name = _default_name(hardware_id, release) if name is None else name
    lowest = _requirements(requires or [])
    warn_if_empty(file)
    with connected(data) as operator:
        for each in vehicle or []:  # a name cannot be reused, so find mistakes first
            operator.repository.vehicle_status(program, each)
        with working("Signing and publishing"):
            image = operator.publish(
                program,
                name,
                file,
                hardware_id=hardware_id,
                release=release,
                label=label,
                requires=lowest,
                conflicts=conflicts or [],
                encrypted=encrypt,
                force=force,
            ).image
        say(f"Published {name}: release {release} for {hardware_id}, {image.length:,} bytes")
        warn_of_expiry(operator, program)
        warn_of_growth(operator, program)
        rivals = (
            each
            for each in operator.repository.list_images(program).images
            if hardware_id in each.hardware_ids
        )
        if (highest := max(each.image.release for each in rivals)) > release:
            note(f"Warning: an ECU that has run release {highest} will refuse this lower one.")
        if not no_assign:
            _say_assigned(operator.assign(program, [name], vehicle or []).ecus, vehicle)


@commands.command()
def assign(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Published images.")],
    program: Program,
    vehicle: _Vehicles = None,
    data: Data = None,
) -> None:
    """Assign images together: a vehicle activates them all, or falls back from them all.

    Example: pqota release assign gateway-5 brake-ecu-2 --program sedan
    """
    with connected(data) as operator:
        _say_assigned(operator.assign(program, names, vehicle or []).ecus, vehicle)


@commands.command()
def withdraw(
    program: Program,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...")] = None,
    superseded: Annotated[
        bool, typer.Option("--superseded", help="Every unused image below a release in use.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even named ones that are in use.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only name them.")] = False,
    data: Data = None,
) -> None:
    """Stop listing images, which shrinks Image Targets, and delete their packages.

    A supplier withdraws its own with `pqota supplier publish --withdraw`.

    Example: pqota release withdraw --superseded --program sedan
    """
    if bool(names) == superseded:
        raise InvalidInput("name the images, or else give --superseded")
    with connected(data) as operator:
        names = names or operator.superseded(program)
        if not force:
            operator.require_unused(program, names)
        if names:
            operator.withdraw(program, names, dry_run=dry_run)
        say(f"{'Would withdraw' if dry_run else 'Withdrew'} {', '.join(names) or 'nothing'}")
        warn_of_growth(operator, program)


@commands.command("list")
def list_releases(program: Program, as_json: AsJson = False, data: Data = None) -> None:
    """List the published images.

    Example: pqota release list --program sedan
    """
    with connected(data) as operator:
        targets = sorted(
            operator.repository.list_images(program).images,
            key=lambda t: (t.hardware_ids, t.image.release),
        )
        recipients = operator.repository.recipients(program).images
    if as_json:
        shown = {"hardware_ids", "requires", "conflicts", "is_encrypted"}
        images = [each.image.model_dump() | each.model_dump(include=shown) for each in targets]
        typer.echo(json.dumps({"images": images}))
        return
    rows = (
        (
            each.image.name,
            ",".join(each.hardware_ids),
            each.image.release,
            each.image.label or "-",
            each.image.length,
            ",".join(f"{hardware}>={n}" for hardware, n in each.requires.items()) or "-",
            ",".join(each.conflicts) or "-",
        )
        for each in targets
    )
    print_table(("IMAGE", "HARDWARE", "RELEASE", "LABEL", "BYTES", "REQUIRES", "CONFLICTS"), rows)
    for name in (each.image.name for each in targets if each.is_encrypted):
        weakest = next(iter(recipients.get(name, ())), "none yet")
        say(f"{name} is encrypted, and as confidential as its weakest recipient: {weakest}")


def _default_name(hardware_id: str, release: int) -> str:
    name = f"{hardware_id}-{release}"
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidInput(f"{name!r} cannot be an image's name; choose one with --name")
    return name


def _requirements(texts: Sequence[str]) -> dict[str, int]:
    lowest: dict[str, int] = {}
    for text in texts:
        if (match := re.fullmatch(r"(.+?) *>= *([0-9]{1,16})", text)) is None:
            raise InvalidInput(f"--requires takes 'HARDWARE>=N', in quotes, not {text!r}")
        lowest[match[1]] = max(int(match[2]), lowest.get(match[1], 0))
    return lowest


def _say_assigned(ecus: Mapping[str, int], vehicles: Sequence[str] | None) -> None:
    later = "" if vehicles else ", and to vehicles that enrol later"
    for name, count in ecus.items():
        say(f"Assigned {name} to {count} ECU{'' if count == 1 else 's'}{later}")
        if count == 0:
            note(f"Warning: no {'chosen' if vehicles else 'enrolled'} vehicle has its hardware.")
