"""Running the real `pqota` command."""

import contextlib
import io
import os
import subprocess
import sys
from unittest import mock

import pytest

from pqota import cli

PQOTA = [sys.executable, "-P", "-m", "pqota"]


def environment(**extra):
    return {key: value for key, value in os.environ.items() if "PQOTA" not in key} | extra


def pqota(*arguments, cwd, status=0, command=PQOTA, **variables):
    done = subprocess.run(
        [*command, *map(str, arguments)],
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def pqota_in_process(*arguments, cwd, status=0, **variables):
    """The same command without the half second of imports, where the process is not the point."""
    out, errors = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(cwd),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
        mock.patch.dict(os.environ, environment(**variables), clear=True),
        mock.patch.object(sys, "argv", ["pqota", *map(str, arguments)]),
        mock.patch("signal.signal"),
        pytest.raises(SystemExit) as ended,
    ):
        cli.main()
    assert ended.value.code == status, out.getvalue() + errors.getvalue()
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), errors.getvalue())
