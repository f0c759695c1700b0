"""The driver for a board, against a real sshd on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import sysconfig
from pathlib import Path

import pytest

import pqota
from support.lab import verdicts
from support.requirements import lacking
from support.servers import Server

pytestmark = pytest.mark.slow


@pytest.fixture
def board(tmp_path, monkeypatch):
    """Its home folder."""
    if not (sshd := shutil.which("sshd", path=f"{os.defpath}:/usr/sbin")):
        lacking("an SSH server: install Debian's openssh-server")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # which its service would have made
    for name in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-ted25519", "-N", "", "-f", tmp_path / name], check=True
        )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (home := tmp_path / "the board's home").mkdir()
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "sshd_config").write_text(
        f"""ListenAddress 127.0.0.1:{port}
        HostKey {tmp_path}/host
        AuthorizedKeysFile {tmp_path}/user.pub
        StrictModes no
        PidFile none
        SetEnv "HOME={home}" PATH={sysconfig.get_path("scripts")}:{os.defpath}"""
    )
    ssh = f"ssh -F none -p {port} -i {tmp_path}/user -o UserKnownHostsFile={tmp_path}/known"
    monkeypatch.setenv("PQOTA_LAB_SSH", ssh)
    log, command = tmp_path / "sshd.log", [sshd, "-De", "-f", tmp_path / "sshd_config"]
    with Server(command, log, lambda: "Server listening" in log.read_text()) as server:
        server.start()
        yield home


def lab(**options):
    return pqota.lab(f"agent-over-ssh {getpass.getuser()}@127.0.0.1", **options)


def test_the_agent_on_the_board_blocks_attacks(board):
    results = lab(only=["rollback", "malicious-image"])
    assert verdicts(results) == {
        "update": "passed",
        "rollback": "blocked",
        "malicious-image": "blocked",
    }, results.problems
    assert "one at a time" in results.runs[0].description
    assert (board / ".cache/pqota-lab/state/current").exists()


def test_a_board_that_refuses_the_key_is_an_error_of_the_driver(board, tmp_path):
    (tmp_path / "user.pub").write_text("")
    results = lab(only="rollback")
    assert verdicts(results) == {"update": "driver-error"}
    assert "Permission denied" in results.problems[0]
