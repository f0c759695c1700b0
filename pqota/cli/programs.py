"""`pqota program`."""

import json
from typing import Annotated

import typer

from ota_core.algorithms import DEFAULT_SUITE, Suite
from ota_core.keygen import is_slow_to_generate
from pqota.cli.common import AsJson, Data, command_group, desk, note, print_table, say

commands = command_group("program", "Create and list programs: vehicle lines with their own keys.")


@commands.command()
def create(
    name: str,
    suite: Annotated[
        str | None, typer.Option(metavar="S", help=f"What signs. Default: {DEFAULT_SUITE}.")
    ] = None,
    data: Data = None,
) -> None:
    """Make a program's keys and first metadata. After a failure, run it again.

    Example: pqota program create sedan --suite ecdsa-p256+falcon-512
    """
    if suite and any(map(is_slow_to_generate, Suite.parse(suite).algorithms)):
        note(f"Making {suite} keys. This can take many minutes.")
    with desk(data) as stack:
        signs_with, is_new = stack.create_program(name, suite)
    say(f"{'Created' if is_new else 'There is already a'} program {name}, signed with {signs_with}")


@commands.command("list")
def list_programs(as_json: AsJson = False, data: Data = None) -> None:
    """List the programs, without those of scenario runs.

    Example: pqota program list
    """
    with desk(data) as stack:
        programs = stack.programs()
    if as_json:
        typer.echo(json.dumps({"programs": [each.model_dump(mode="json") for each in programs]}))
    else:
        rows = ((each.id, each.suite, each.vehicles) for each in programs)
        print_table(("PROGRAM", "SUITE", "VEHICLES"), rows)
