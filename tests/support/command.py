"""Running the real `pqota` command."""

import os
import subprocess
import sys

PQOTA = [sys.executable, "-P", "-m", "pqota"]


def environment(**extra):
    return {key: value for key, value in os.environ.items() if "PQOTA" not in key} | extra


def pqota(*arguments, cwd, status=0, **variables):
    done = subprocess.run(
        [*PQOTA, *map(str, arguments)],
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done
