"""What every command has in common: help, the version, signs of life, and Ctrl-C."""

import os
import pty
import re
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from ota_core import _native
from ota_core.crypto import liboqs
from pqota.cli.tree import app
from support.command import PQOTA
from support.usage import PQOTA_TREE, commands_in, parse
from vehicle_client.cli.usage import execute, parser_for

AGENT_COMMANDS = re.findall(r"^    (\w+) ", parser_for({}).format_help(), re.M)
PRESS_CTRL_C_WHILE_LOADING = """
import signal, sys
from {} import main
sys.addaudithook(
    lambda event, arguments: event == "import"
    and arguments[0] == "pydantic"
    and signal.raise_signal(signal.SIGINT)
)
main()
"""


def walk(names, command):
    yield names
    for name, child in getattr(command, "commands", {}).items():
        yield from walk([*names, name], child)


def printed_by(words, capsys):
    if words[0] == "pqota":
        done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout
    with pytest.raises(SystemExit, match=r"^0$"):
        execute(words[1:], {})
    return capsys.readouterr().out


def test_each_help_has_an_example_of_that_command_on_one_line(capsys):
    agent = [["pqota-vehicle"], *(["pqota-vehicle", name] for name in AGENT_COMMANDS)]
    everything = [*walk(["pqota"], PQOTA_TREE), *agent]
    assert ["pqota", "root", "sign"] in everything
    assert ["pqota-vehicle", "tuf"] in everything
    for names in everything:
        shown = printed_by([*names, "--help"], capsys)
        (example,) = re.findall(r"^ *Example: (.+)\n(?!.)", shown, re.M)
        assert parse(next(commands_in(example)))[: len(names)] == names


@pytest.mark.parametrize("program", ["pqota", "pqota-vehicle"])
def test_the_version_names_the_back_end(program, capsys):
    lines = printed_by([program, "--version"], capsys).splitlines()
    assert lines[:2] == [f"{program} {version('pqota')}", f"native back end: {_native.backend()}"]


def test_the_version_names_liboqs_or_its_absence(capsys, monkeypatch):
    def missing():
        raise ImportError

    assert "\nliboqs: 0.13.0\n" in printed_by(["pqota", "--version"], capsys)
    monkeypatch.setattr(liboqs, "load", missing)
    assert "\nliboqs: not available\n" in printed_by(["pqota", "--version"], capsys)


@pytest.mark.parametrize("module", ["pqota.cli", "vehicle_client.cli"])
def test_ctrl_c_while_a_command_loads_is_quiet(module):
    script = PRESS_CTRL_C_WHILE_LOADING.format(module)
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, b"")


@pytest.mark.slow
def test_a_slow_key_shows_progress_outlives_a_hangup_under_nohup_and_stops_at_ctrl_c(tmp_path):
    screen, terminal = pty.openpty()
    command = [*PQOTA, "keygen", "--algorithm", "rsa-15360", "--out", "slow"]
    like_nohup = ["sh", "-c", 'trap "" HUP; exec "$@"', "sh"]  # which would take the terminal away
    with subprocess.Popen([*like_nohup, *command], cwd=tmp_path, stderr=terminal) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"Making the key: " not in shown:
                shown += os.read(screen, 1024)
            process.send_signal(signal.SIGHUP)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
            os.close(screen)
    assert list(tmp_path.iterdir()) == []
