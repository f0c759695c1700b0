"""The command line's entry point, and the one place where a failure becomes an exit status."""

import signal
import sys
from importlib.metadata import version
from types import FrameType
from typing import Annotated, NoReturn

import typer

from ota_core.errors import InvalidInput, Rejected, Unavailable
from ota_core.fields import printable
from pqota.cli import (
    attacks,
    backup,
    bench,
    campaigns,
    evidence,
    keys,
    packages,
    programs,
    releases,
    roots,
    runs,
    suppliers,
    up,
    vehicles,
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 fine, 1 rejected or an expectation failed, 2 bad usage or input, "
    "3 could not run.",
)
for command in (runs.demo, runs.run, runs.scenarios):
    app.command()(command)
for package_command in (packages.keygen, packages.sign, packages.verify, packages.inspect):
    app.command()(package_command)
app.command()(bench.bench)
app.command()(up.up)
for group in (programs, releases, campaigns, vehicles, suppliers, keys, roots, attacks, evidence):
    app.add_typer(group.commands)
app.add_typer(backup.commands)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"pqota {version('pqota')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Simulate, attack and report on post-quantum over-the-air vehicle updates."""


def main() -> None:
    for name in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, _unwind)
    try:
        app(prog_name="pqota")
    except Rejected as rejected:
        _fail(1, f"rejected: {rejected}")
    except InvalidInput as error:
        _fail(2, str(error))
    except Unavailable as error:
        _fail(3, str(error))
    except OSError as error:
        _fail(3, f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _unwind(number: int, _frame: FrameType | None) -> NoReturn:
    """Leave through every `finally`, as Ctrl-C does."""
    sys.exit(128 + number)


def _fail(status: int, message: str) -> NoReturn:
    typer.echo(f"pqota: {printable(message)}", err=True)
    sys.exit(status)
