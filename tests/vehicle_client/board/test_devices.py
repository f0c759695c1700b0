"""Slots on block devices, and a disk that is too small."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.agent import with_mounts
from support.requirements import lacking

SIZE = 1024 * 1024
ON_A_SMALL_DISK = """
mount -t tmpfs -o size=8m none "$0/small"
cp -a "$0/state/." "$0/small"
head -c 4M /dev/zero >"$0/small/filler"
exec "$@"
"""


@pytest.fixture
def devices(tmp_path):
    """Two loop devices, each full of 0xFF like erased flash."""
    made = []
    try:
        for slot in "ab":
            (tmp_path / slot).write_bytes(b"\xff" * SIZE)
            try:
                attach = ["losetup", "--find", "--show", tmp_path / slot]
                made.append(Path(subprocess.check_output(attach, text=True).strip()))
            except (OSError, subprocess.CalledProcessError):
                lacking("loop devices, which need root and losetup")
        yield made
    finally:
        for device in made:
            subprocess.run(["losetup", "--detach", device], check=True)


def test_block_devices_as_slots(line, ecu, devices):
    a, b = devices
    ecu.configure(slots={"a": str(a), "b": str(b)})
    first = line.publish(1, size=300_001)
    ecu.call("update")
    assert (a.read_bytes(), b.read_bytes()) == (b"\xff" * SIZE, first.ljust(SIZE, b"\xff"))
    assert ecu.call("boot").stdout == f"{b}\n"

    line.publish(2, size=SIZE + 5)
    assert "needs 5 more bytes of storage" in ecu.call("update").stdout
    assert list(ecu.state.glob("downloads/*")) == []

    full = line.publish(3, size=SIZE)
    claim = os.open(a, os.O_RDONLY | os.O_EXCL)  # as a mount holds it
    try:
        assert "busy" in ecu.call("update", status=3).stdout
    finally:
        os.close(claim)
    assert a.read_bytes() == b"\xff" * SIZE
    ecu.call("update")
    assert ecu.current() == a.read_bytes() == full

    with a.open("r+b") as device:
        device.write(b"altered")
    assert ecu.call("boot").stdout == f"{b}\n"


def test_full_disk_is_refused_up_front_until_there_is_room(line, ecu, interceptor):
    image = line.publish(1, size=2 * SIZE)
    (ecu.folder / "small").mkdir()
    ecu.configure(state_dir="small", server={"retry_seconds": 0.5})
    ecu.wrapper = with_mounts(ON_A_SMALL_DISK, ecu.folder)
    with ecu.started("run") as process:
        said = ecu.logged("waiting: ")[0]
        lack = int(re.search(r"needs (\S+) more bytes", said)[1].replace(",", ""))
        assert SIZE < lack < 2 * SIZE  # package, image and 1 MiB spare, against just under 4 MiB
        assert interceptor.downloads == []

        disk = Path(f"/proc/{process.pid}/root{ecu.folder}/small")
        os.truncate(disk / "filler", 4 * SIZE - lack - 65536)
        ecu.logged("installed gateway-1")
        assert (disk / "current").read_bytes() == image


def test_missing_device_is_not_made_into_a_file(line, ecu):
    ecu.configure(slots={"a": "a", "b": "/dev/null/absent"})
    line.publish(1)
    assert "there is no device /dev/null/absent" in ecu.call("update", status=3).stdout
