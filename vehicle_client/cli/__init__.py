"""The entry point of `pqota-vehicle`."""

import gc
import io
import logging
import os
import signal
import sys


def main() -> None:
    # Every step survives a power cut, so there is nothing to finish first.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a narrower locale could not print every name
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    # Searching the installed packages for plug-ins, and the new modules for garbage, would take
    # a fifth of the start.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    gc.disable()
    # Only now, or Ctrl-C while it loads would print a traceback.
    from vehicle_client.cli.usage import execute

    gc.freeze()
    gc.enable()
    sys.exit(execute(sys.argv[1:], os.environ))
