"""The tutorial's `console` blocks, run as written and held to the output that they show."""

import re
import subprocess
import sys
from pathlib import Path

from support.command import environment

PAGE = Path(__file__).parents[3] / "docs/tutorial.md"
BETWEEN = "--- next command ---\n"


def begins_as_shown(printed, shown):
    return re.match(".*".join(map(re.escape, shown.split("…"))), printed, re.DOTALL)


def test_tutorial(tmp_path):
    session = "".join(re.findall(r"^```console\n(.*?)^```", PAGE.read_text(), re.M | re.S))
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", session, flags=re.M)[1:]]
    (up, greeting), *steps = steps
    variables = environment(HOME=str(tmp_path), XDG_DATA_HOME=str(tmp_path / "data"))
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    terminal = {"cwd": tmp_path, "env": variables, "text": True, "stdout": subprocess.PIPE}

    with subprocess.Popen(["sh", "-c", f"exec {up}"], **terminal) as stack:
        try:
            assert begins_as_shown(stack.stdout.readline(), greeting)
            script = f"\nprintf %s '{BETWEEN}'\n".join(command for command, _ in steps)
            done = subprocess.run(["sh", "-ec", script], **terminal, timeout=600, check=True)
        finally:
            stack.terminate()

    for (command, shown), printed in zip(steps, done.stdout.split(BETWEEN), strict=True):
        assert begins_as_shown(printed, shown), f"$ {command}\n{printed}"
    assert (tmp_path / "car-1/state/current").read_text() == "good firmware\n"
