"""The manual's command blocks, typed into a terminal beside one standing stack."""

import json
import os
import pty
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from support.command import environment
from support.manual import blocks, whole_scenario
from support.manual_ledger import RUN
from support.operator import running_stack

# Where the tutorial leaves its reader, and one more vehicle, which has a brake.
BEFORE = """
pqota program create sedan
pqota vehicle enrol car-1 --program sedan --primary gateway --out car-1.json
pqota-vehicle provision car-1.json
for release in 1 2; do
    echo "firmware $release" >brake.bin
    pqota release publish brake.bin --program sedan --hardware-id gateway --release $release
    pqota-vehicle update
done
pqota vehicle enrol van-1 --program sedan --primary brake --out van-1.json
cp car-1/state/image/1.root.json root.json
"""
PROMPTS = (b"Passphrase: ", b"confirmation: ")


def type_in(script, folder, variables):
    """Return what the terminal shows. Any command that fails, fails the test."""
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(
        ["sh", "-exc", script], cwd=folder, env=variables, start_new_session=True, **streams
    ) as shell:
        os.close(terminal)
        watchdog = threading.Timer(600, os.killpg, (shell.pid, 9))
        watchdog.start()
        shown = b""
        try:
            with suppress(OSError):  # how a terminal says that its last user has gone
                while piece := os.read(screen, 65536):
                    shown += piece
                    if shown.endswith(PROMPTS):
                        os.write(screen, b"twelve characters or more\n")
        finally:
            watchdog.cancel()
            os.close(screen)
    assert shell.returncode == 0, shown.decode()
    return "\n".join(line for line in shown.decode().splitlines() if not line.startswith("+ "))


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    with running_stack(folder) as pqota_up:
        edge = json.loads((pqota_up.data / "services.json").read_text())["edge"]
        variables = environment(
            PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            PQOTA_DATA_DIR=str(pqota_up.data),
            PQOTA_VEHICLE_CONFIG="car-1/vehicle.toml",
            METADATA=f"{edge}/v1/ota/sedan/image/metadata",
            TARGETS=f"{edge}/v1/ota/sedan/image/targets",
        )
        type_in(BEFORE, folder, variables)
        yield lambda script: type_in(script, folder, variables)


@pytest.mark.parametrize("entry", RUN, ids=lambda entry: f"{entry.page} {entry.words}")
def test_block_runs(entry, reader):
    (block,) = entry.matches()
    script = block.text
    for written, smaller in entry.smaller.items():
        assert written in script
        script = script.replace(written, smaller)
    assert entry.prints in reader(script)


@pytest.mark.parametrize("page", ["docs/scenarios.md", "docs/migration.md"])
def test_the_opening_scenario_meets_its_expectations(page, reader, tmp_path):
    opening = next(block for block in blocks() if block.page == page)
    assert "expect:" in opening.text
    (path := tmp_path / "my.yaml").write_text(whole_scenario(opening))
    assert "Report: " in reader(f"pqota run {path}")
