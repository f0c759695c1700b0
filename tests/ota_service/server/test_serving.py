import re
import socket
import stat
import subprocess
import sys

import pytest

from ota_core import InvalidInput
from ota_service.messages.limits import MAX_JSON_BYTES
from ota_service.server.serve import listen
from ota_service.server.settings import Settings
from support.cloud import TOKEN, running_cloud
from support.command import environment
from support.serving import http


@pytest.mark.parametrize("name", ["signer", "repository", "attacker", "vehicles"])
def test_every_route_but_the_vehicles_needs_the_token(stack, name):
    client = getattr(stack, name)
    paths = http("GET", f"{client.url}/openapi.json", headers=client._headers).json()["paths"]
    guarded = [path for path in paths if not re.match("/healthz$|/readyz$|/v1/ota/", path)]
    assert len(guarded) >= 4
    for path in guarded:
        for method in paths[path]:
            for headers in ({}, {"Authorization": "Bearer wrong"}, stack.edge._headers):
                url = client.url + re.sub(r"\{\w+\}", "x", path)
                assert http(method.upper(), url, headers=headers).status == 401, (method, path)


@pytest.mark.parametrize(("simulation", "status"), [(False, 404), (True, 400)])
def test_simulation_routes_exist_only_when_enabled(tmp_path, simulation, status):
    with running_cloud(tmp_path, simulation=simulation) as cloud:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        reply = http("POST", f"{cloud.url}/v1/simulation/programs", json={}, headers=headers)
    assert reply.status == status


def test_an_oversized_body_is_refused_before_it_is_sent(stack):
    port = int(stack.repository.url.rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(
            b"POST /v1/ota/line/director/time HTTP/1.1\r\nHost: x\r\n"
            b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n" % (MAX_JSON_BYTES + 1)
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_token_is_generated_once_and_kept_private(tmp_path):
    def token(folder):
        return Settings({"PQOTA_DATA_DIR": str(tmp_path / folder)}).own_token()

    assert token("one") == token("one") != token("two")
    assert stat.S_IMODE((tmp_path / "one" / "token").stat().st_mode) == 0o600


def test_an_empty_token_file_is_no_token(tmp_path):
    (tmp_path / "token").write_text("\n")
    with pytest.raises(InvalidInput, match="empty"):
        Settings({"PQOTA_TOKEN_FILE": str(tmp_path / "token")}).own_token()


def start_edge(tmp_path, **settings):
    settings = {"DATA_DIR": str(tmp_path), "UPSTREAM_URL": "http://127.0.0.1:1"} | settings
    done = subprocess.run(
        [sys.executable, "-P", "-m", "edge_node"],
        env=environment(**{f"PQOTA_{name}": value for name, value in settings.items()}),
        capture_output=True,
        text=True,
        timeout=120,
    )
    return done.returncode, done.stderr


def test_a_port_in_use_gets_one_line_and_status_3(tmp_path):
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        assert start_edge(tmp_path, BIND=f"127.0.0.1:{port}") == (
            3,
            f"edge: cannot listen on 127.0.0.1 port {port}: Address already in use; "
            "choose another with PQOTA_BIND\n",
        )


@pytest.mark.parametrize(
    "settings",
    [
        {"BIND": "8403"},
        {"BIND": "127.0.0.1:0", "UPSTREAM_URL": "file:///etc"},
        {"BIND": "127.0.0.1:0", "CACHE_DISK_MIB": "10 GB"},
    ],
)
def test_a_bad_setting_gets_one_line_and_status_2(tmp_path, settings):
    status, message = start_edge(tmp_path, **settings)
    assert (status, message.count("\n")) == (2, 1)
