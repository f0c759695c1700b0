"""`pqota up`."""

import os
import shlex
from typing import Annotated

import typer

from pqota.cli.common import Data, note, say


def up(
    data: Data = None,
    listen: Annotated[
        str,
        typer.Option(
            metavar="ADDR",
            help="HOST or HOST:PORT for the vehicle port. The port is remembered; 8443 at first.",
        ),
    ] = "127.0.0.1",
    public_name: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="HOST or HOST:PORT as vehicles know it. Default: ADDR, or for a wildcard, "
            "this machine's host name.",
        ),
    ] = None,
    no_record: Annotated[
        bool,
        typer.Option(
            "--no-record",
            help="Have the attacker record a vehicle only while it attacks it. "
            "A replay then needs a saved capture.",
        ),
    ] = False,
) -> None:
    """Keep a stack running for real vehicles, until Ctrl-C.

    Example: pqota up --listen 0.0.0.0:8443 --public-name 192.0.2.7
    """
    from ota_service.messages.vehicle_port import Address
    from pqota.stack.folder import DataFolder
    from pqota.stack.standing import standing_stack

    folder = DataFolder.chosen(data, os.environ)
    address = Address.parse(listen)
    public = None if public_name is None else Address.parse(public_name)
    environment = os.environ | ({"PQOTA_CAPTURE_SIZE": "0"} if no_record else {})
    with standing_stack(folder, address, public, environment) as stack:
        note(f"Keys, data and logs are in {folder.path}")
        if address.is_wildcard and public is None:
            note("If vehicles cannot resolve this machine's name, give --public-name.")
        if stack.previous_url not in (None, stack.url):
            note(f"Warning: vehicles that were enrolled earlier connect to {stack.previous_url}")
            note("To serve them, start again with the same --listen and --public-name as then.")
        for name, port in stack.moved.items():
            note(f"Warning: port {port} is taken, so the {name} is now {stack.service_urls[name]}")
        note(f"The fleet's pages are at {stack.service_urls['repository']}/fleet")
        say(f"Vehicles connect to {stack.url} (listening on {stack.listening})")
        note("Ctrl-C stops the stack. Next, in another terminal:")
        if folder != DataFolder.chosen(None, os.environ):
            note(f"  export PQOTA_DATA_DIR={shlex.quote(str(folder.path))}")
        note("  pqota program create sedan")
        note("  pqota vehicle enrol car-1 --program sedan --primary gateway --out car-1.json")
        note("  pqota release publish FILE --program sedan --hardware-id gateway --release 1")
        stack.watch()
