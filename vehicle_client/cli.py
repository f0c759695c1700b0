"""`pqota-vehicle`. It uses argparse, which costs a board no memory to speak of."""

import argparse
import logging
import os
import signal
import sys
from pathlib import Path

from ota_core.errors import InvalidInput, Rejected, Unavailable
from ota_core.fields import printable
from vehicle_client import commands

_DEFAULT_CONFIG = "/etc/pqota/vehicle.toml"


def main() -> None:
    arguments = _parser().parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    # Every step survives a power cut, so there is nothing to finish first.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        sys.exit(arguments.command(arguments, os.environ))
    except Rejected as rejected:
        status, message = 1, f"rejected: {rejected}"
    except InvalidInput as error:
        status, message = 2, str(error)
    except (Unavailable, OSError) as error:
        status, message = 3, str(error)
    sys.stderr.write(f"pqota-vehicle: {printable(message)}\n")
    sys.exit(1 if arguments.command is commands.tuf else status)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pqota-vehicle",
        description="The Uptane agent for one ECU.",
        epilog="Exit status: 0 fine, 1 rejected or fell back, 2 bad input, 3 could not run.",
    )
    default_config = Path(os.environ.get("PQOTA_VEHICLE_CONFIG") or _DEFAULT_CONFIG)
    config_help = f"the settings (default: $PQOTA_VEHICLE_CONFIG, or {_DEFAULT_CONFIG})"
    parser.add_argument("--config", type=Path, default=default_config, help=config_help)
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: commands.Command, example: str) -> argparse.ArgumentParser:
        name = command.__name__
        subcommand = subcommands.add_parser(
            name,
            help=command.__doc__,
            description=command.__doc__,
            epilog=f"Example: pqota-vehicle {name} {example}",
        )
        subcommand.set_defaults(command=command)
        if command is not commands.tuf:
            subcommand.add_argument(
                "--config", type=Path, default=argparse.SUPPRESS, help=config_help
            )
        return subcommand

    provision = add(commands.provision, "car-1.json")
    provision.add_argument("file", type=Path, help="from `pqota vehicle enrol`")
    provision.add_argument(
        "--ecu", help="which Secondary this is, if the settings are yet to be written"
    )
    update = add(commands.update, "--config vehicle.toml")
    update.add_argument("--retry-failed", action="store_true", help="try again what fell back")
    add(commands.run, "--config vehicle.toml")
    add(commands.status, "--json").add_argument("--json", action="store_true")
    add(commands.boot, "--config vehicle.toml")

    tuf = add(commands.tuf, "--metadata-dir trusted --metadata-url https://example.org/m refresh")
    tuf.add_argument("--metadata-dir", type=Path, required=True)
    tuf.add_argument("--metadata-url")
    tuf.add_argument("--target-name", action="append", default=[])
    tuf.add_argument("--target-base-url")
    tuf.add_argument("--target-dir", type=Path)
    tuf.add_argument("action", choices=["init", "refresh", "download"])
    tuf.add_argument("root", type=Path, nargs="?", help="for init: the Root to trust")
    return parser
