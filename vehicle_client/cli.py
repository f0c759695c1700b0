"""The entry point of `pqota-vehicle`."""

import logging
import os
import signal
import sys


def main() -> None:
    # Every step survives a power cut, so there is nothing to finish first.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    from vehicle_client.usage import execute  # only now, or Ctrl-C in it would print a traceback

    sys.exit(execute(sys.argv[1:], os.environ))
