"""A Secondary in a process of its own."""

import shutil
import signal
import socket
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from support.agent import Ecu
from support.interceptor import answering
from support.serving import http
from vehicle_client.board import link
from vehicle_client.board.agent import Agent
from vehicle_client.board.settings import AgentSettings
from vehicle_client.link.secondary import Secondary


@pytest.fixture
def file(line):
    return line.enrol("gateway", "brake")


@pytest.fixture
def brake(file, tmp_path):
    brake = Ecu(tmp_path / "brake")
    brake.configure(ecu="brake", listen="127.0.0.1:0")
    brake.call("provision", file)
    return brake


@contextmanager
def linked(gateway, brake):
    with brake.started("run") as process:
        process.url = f"http://127.0.0.1:{brake.logged('listening on')[0].split()[-1]}"
        gateway.configure(secondaries={"brake": process.url})
        yield process


@pytest.mark.parametrize("verification", ["full", "partial"])
def test_two_ecus_install_together_and_fall_back_together(line, file, blank, brake, verification):
    def release(number):
        images = [line.publish(number, name, 700_000, False) for name in ("gateway", "brake")]
        line.assign(f"gateway-{number}", f"brake-{number}")
        return images

    brake.configure(verification=verification)
    brake.script(health="test ! -e broken")
    with linked(blank, brake):
        blank.call("provision", file)
        first = release(1)
        blank.run("update")
        assert [blank.current(), brake.current()] == first
        assert line.seen("brake").state == "up-to-date"
        assert "Secondary    car/brake runs brake-1" in blank.call("status").stdout

        release(2)
        (brake.folder / "broken").touch()
        assert blank.call("update", status=1).stdout.count("fell back") == 2
        assert [blank.current(), brake.current()] == first
        brake.logged("verify: failed")


def test_dead_secondary_does_not_block_the_primary_and_catches_up(line, file, blank, brake):
    with linked(blank, brake):
        blank.call("provision", file)
    images = [line.publish(1, name) for name in ("gateway", "brake")]

    assert "silent: car/brake" in blank.call("update").stdout
    assert (blank.current(), line.seen("brake").silent) == (images[0], True)

    for _ in range(2):
        line.operator.rotate(line.name, ["director/root"])
    with linked(blank, brake):
        blank.call("update")
    assert (brake.current(), line.seen("brake").silent) == (images[1], False)
    assert brake.status()["root_versions"] == {"director": 3, "image": 1}


def test_secondary_that_trickles_counts_as_silent(line, file, blank, brake, monkeypatch):
    outlasted = []

    def trickle(handler):
        handler.begin(200, 1000)
        for _ in range(600):
            handler.wfile.write(b" ")
            time.sleep(0.05)
        outlasted.append(handler.path)

    with linked(blank, brake):
        blank.call("provision", file)
    monkeypatch.setattr(link, "_PROMPT_SECONDS", 0.5)
    with answering(trickle) as url:
        blank.configure(secondaries={"brake": url})
        assert blank.call("update").stdout == "silent: car/brake\n"
    assert outlasted == []


def test_secondary_that_reboots_to_activate(line, file, blank, brake):
    (brake.folder / "booted").write_text("a")
    brake.script(running="cat booted", activate="echo $PQOTA_SLOT >booted; kill -9 $PPID")
    image = line.publish(1, "brake")
    with linked(blank, brake) as process:
        blank.call("provision", file)
        assert "waiting: car/brake is silent" in blank.call("update").stdout
        assert process.wait(60) == -signal.SIGKILL
    with linked(blank, brake):
        assert "installed brake-1" in blank.call("update").stdout
    assert (brake.current(), line.seen("brake").state) == (image, "up-to-date")


def test_link_refuses_other_keys_and_outlives_bad_requests(line, file, blank, brake):
    newer = line.enrol("gateway", "brake")
    said = blank.call("provision", newer, status=2).stderr
    assert 'under [secondaries]: "car/brake" = ' in said
    with linked(blank, brake) as process:
        before = brake.files()
        assert http("POST", f"{process.url}/v1/link/report", body=iter([b"x"])).status == 401
        with socket.create_connection(("127.0.0.1", process.url.rpartition(":")[2])) as peer:
            peer.sendall(b"POST /v1/link/stage HTTP/1.1\r\n\r\nnot a chunk\r\n")
        assert "provisioned from another file" in blank.call("provision", newer, status=3).stderr
        assert brake.files() | {brake.log: None} == before | {brake.log: None}
    brake.call("provision", newer)
    with linked(blank, brake):
        blank.call("provision", newer)


def test_port_in_use_is_named(brake):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        brake.configure(listen=f"127.0.0.1:{taken.getsockname()[1]}")
        assert "Address already in use" in brake.run("run", status=3).stderr


@pytest.mark.slow
def test_secondary_drops_and_reports_a_primary_that_trickles(brake, monkeypatch):
    monkeypatch.setattr(link, "time", SimpleNamespace(monotonic=iter([0, 31]).__next__))
    secondary = Secondary(Agent(AgentSettings.load(brake.config), {}).ecu())
    with (
        link.LinkServer(("127.0.0.1", 0), "key", secondary) as server,
        socket.create_connection(server.server_address) as peer,
    ):
        peer.sendall(b"POST /v1/link/offer HTTP/1.1\r\nAuthorization: Bearer key\r\n\r\nffff\r\n{")
        server.handle_request()
    assert brake.status()["unreported_rejection"]["code"] == "too-slow"


@pytest.mark.slow
def test_secondarys_broken_hook_and_old_files_are_named_and_mended(line, file, blank, brake):
    earlier = shutil.copytree(brake.state, line.folder / "earlier")
    image = line.publish(1, "brake")
    (hook := brake.folder / "hook").write_text("#!/bin/sh\n")
    brake.configure(hooks={"health": "./hook"})
    with linked(blank, brake):
        blank.call("provision", file)
        assert "car/brake: cannot run ./hook: it lacks" in blank.call("update", status=3).stdout
        hook.chmod(0o755)
        assert "installed brake-1" in blank.call("update").stdout

    shutil.rmtree(brake.state)
    earlier.rename(brake.state)
    with linked(blank, brake):
        assert "the report of car/brake replayed" in blank.call("update").stdout
    file.write_text(line.operator.readmit(line.name, "car", ["car/brake"]).model_dump_json())
    brake.call("provision", file)
    with linked(blank, brake):
        blank.call("provision", file)
        assert blank.call("update").stdout.startswith("installed brake-1")
    assert (brake.current(), line.seen("brake").silent) == (image, False)
