"""A real service's log, after its secrets have been put in every way that they could leak."""

import json
import secrets
import subprocess
import sys
from pathlib import Path

import pytest

from ota_core import Unavailable
from ota_core.crypto.algorithms import Suite
from ota_core.keys.generation import generate_keys
from ota_service.server.serve import listen
from pqota.stack.processes import Child
from support.command import environment
from support.serving import http

CARELESS_SERVICE = """
import logging, threading, warnings
import pydantic, sqlalchemy
from ota_core import Rejected, Unavailable
from ota_service.server.app import new_app
from ota_service.server.serve import run_service

def build_app(settings):
    token, password = settings.own_token(), settings.secret("DATABASE_PASSWORD")
    if settings.flag("CRASH"):
        raise RuntimeError(f"cannot use {password}\\nat all")
    app = new_app("careless", token)

    @app.post("/leak/{way}")
    def leak(way: str, sent: dict[str, str]):
        secret = sent["secret"]
        match way:
            case "log":
                logging.getLogger("careless").error("got %s", secret)
            case "warning":
                warnings.warn(secret)
            case "thread":
                thread = threading.Thread(target=lambda: {}[secret])
                thread.start()
                thread.join()
            case "rejection":
                raise Rejected("malformed", secret)
            case "outage":
                raise Unavailable(secret)
            case "crash":
                {}[secret]
            case "sql":
                with sqlalchemy.create_engine("sqlite://").connect() as database:
                    database.exec_driver_sql("INSERT INTO absent VALUES (?)", (secret,))
            case "pydantic":
                pydantic.TypeAdapter(int).validate_python(secret)

    return app

run_service("careless", 0, build_app)
"""
CRASHES = ("thread", "crash", "sql", "pydantic")


def start(folder, listener, **settings):
    settings |= {"DATA_DIR": str(folder), "SOCKET_FD": str(listener.fileno())}
    with (folder / "log").open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", CARELESS_SERVICE],
            env=environment(**{f"PQOTA_{name}": value for name, value in settings.items()}),
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
        )


def test_every_line_is_json_and_none_holds_a_secret(tmp_path):
    password, other_password = secrets.token_hex(10), secrets.token_hex(10)
    other_token, enrolment_token = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
    keys = [key.to_pem() for key in generate_keys(Suite.parse("ecdsa-p256+falcon-512"))]
    with (
        listen("127.0.0.1", 0) as listener,
        start(tmp_path, listener, LOG_LEVEL="debug", DATABASE_PASSWORD=password) as service,
    ):
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            http("GET", f"{url}/healthz")
            token = (tmp_path / "token").read_text()
            headers = {"Authorization": f"Bearer {token}", "Pqota-Vehicle": "car-7"}
            known = [token, password, f"Bearer {other_token}", *keys, keys[0][:120]]
            known.append(f"postgresql://pqota:{other_password}@db/pqota")
            for way in ("log", "warning", "rejection", "outage", *CRASHES):
                for secret in known + [enrolment_token] * (way in CRASHES):
                    target = f"{url}/leak/{way}?token={other_token}"
                    reply = http("POST", target, json={"secret": secret}, headers=headers)
            assert (reply.status, enrolment_token in reply.json()["error"]) == (500, False)
            http("GET", f"{url}/{token}/a%0Ab", headers={"Authorization": f"Bearer {other_token}"})
            http("GET", f"{url}/healthz")
        finally:
            service.kill()

    log = (tmp_path / "log").read_text()
    key_lines = [line for key in keys for line in key.splitlines()[1:-1] if len(line) >= 16]
    for secret in (token, password, other_password, other_token, enrolment_token, *key_lines):
        assert secret[:16] not in log
        assert secret[-16:] not in log
    lines = [json.loads(line) for line in log.splitlines()]
    assert all({"time", "level", "service", "logger", "message"} <= set(line) for line in lines)

    def logged(**fields):
        return [line for line in lines if fields.items() <= line.items()]

    assert len(logged(message="got [hidden]")) == 5
    assert logged(logger="py.warnings")
    assert logged(message="a thread crashed", error="KeyError: '[hidden]'")
    assert logged(level="warning", rejection="malformed", route="/leak/{way}", vehicle="car-7")
    assert logged(level="debug", status=401, path="/[hidden]/a\nb")
    crash = logged(message="request crashed", path="/leak/sql")[0]
    assert "no such table: absent" in crash["error"]
    assert any(frame.endswith(" leak") for frame in crash["stack"])


def test_a_crash_at_start_ends_the_log_with_a_line_that_the_user_can_read(tmp_path):
    with (
        listen("127.0.0.1", 0) as listener,
        start(tmp_path, listener, CRASH="1", DATABASE_PASSWORD="correct horse") as service,
    ):
        assert service.wait(120) == 3
    with pytest.raises(Unavailable) as death:
        raise Child("careless", service, Path(tmp_path, "log")).cause_of_death()
    assert str(death.value) == "the careless service stopped: RuntimeError: cannot use [hidden]"
