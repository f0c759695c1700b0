"""The command line's entry point, and the one place where a failure becomes an exit status."""

import io
import sys
from typing import NoReturn

from ota_core.errors import InvalidInput, Rejected, Unavailable
from pqota.cli.signals import stopping_at_once, unwind_on_signals


def main() -> None:
    unwind_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a narrower locale could not print every name
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    with stopping_at_once():  # loading takes long enough for a Ctrl-C to land in it
        from pqota.cli.tree import app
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


def _fail(status: int, message: str) -> NoReturn:
    from pqota.cli.common import note

    note(f"pqota: {message}")
    sys.exit(status)
