"""A driver that breaks its contract gets a clear error, and never a pass."""

import json
import os
import xml.etree.ElementTree as ET

import pytest

import pqota
from ota_core import InvalidInput
from support.command import pqota_in_process
from support.lab import AGENT, driver_with, script, verdicts

IDLE = {"provision": "true", "poll": "true", "installed": "true"}


@pytest.mark.parametrize(
    ("calls", "status", "said"),
    [
        ({}, 1, "The client then ran nothing. It sent no request"),
        ({"installed": f"echo {'ab' * 32}"}, 1, "the same image as before"),
        ({"installed": "head -c 9 /dev/urandom | sha256sum"}, 1, "another image"),
        ({"installed": "echo up to date"}, 3, "printed 'up to date', not a SHA-256"),
        ({"installed": f"echo {'ab' * 32}; echo {'cd' * 32}"}, 3, "not a SHA-256"),
        ({"installed": r"printf '\377\033[2J'"}, 3, "not a SHA-256"),
        ({"installed": "echo no flash >&2; exit 1"}, 3, "`installed` exited with 1: no flash"),
        ({"provision": "kill -SEGV $$"}, 3, "`provision` ended by signal 11"),
        ({"poll": "kill -SEGV $$"}, 1, "The client failed an honest update"),
        ({"poll": "yes"}, 3, "`poll` printed more than 16 MiB"),
        ({"describe": "echo starting; echo {}"}, 3, "`describe` is wrong"),
        ({"describe": "sh -c 'kill -SEGV $$'; exit"}, 3, "`describe` exited with 139"),
        ({"describe": """echo '{"lacks": ["tiem"]}'"""}, 3, "`describe` is wrong"),
    ],
)
def test_it_is_named_and_fails_every_output(tmp_path, calls, status, said):
    done = pqota_in_process(
        "lab", driver_with(tmp_path, **IDLE | calls), cwd=tmp_path, status=status
    )
    assert said in done.stdout
    assert "\033" not in done.stdout + done.stderr
    assert "trials were not tried" in done.stdout
    assert json.loads((tmp_path / "pqota-out/results.json").read_text())["passed"] is False
    junit = ET.parse(tmp_path / "pqota-out/junit.xml")
    assert junit.findall(".//failure") or junit.findall(".//error")


@pytest.mark.slow
@pytest.mark.parametrize("call", ["describe", *IDLE])
def test_a_hang_is_ended_with_all_that_it_started(tmp_path, call):
    os.mkfifo(held := tmp_path / "held")
    reader = os.open(held, os.O_RDONLY | os.O_NONBLOCK)
    hang = f"sleep 600 3>{held} & wait"
    results = pqota.lab(driver_with(tmp_path, **IDLE | {call: hang}), timeout=1)
    assert results.problems == [
        f"update: the driver's `{call}` did not end within 1 s; see --timeout"
    ]
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""  # which it gives only once `sleep` has gone
    os.close(reader)


@pytest.mark.slow
def test_a_client_that_stops_installing_blocks_nothing(tmp_path):
    twice = f"echo >>{tmp_path}/polls; [ $(wc -l <{tmp_path}/polls) -gt 2 ] || {AGENT} poll"
    results = pqota.lab(driver_with(tmp_path, poll=twice), only="package-hash")
    assert verdicts(results) == {"update": "passed", "package-hash": "undecided"}
    assert "never asked for image/package" in results.problems[0]


@pytest.mark.slow
def test_a_client_that_refuses_the_twin_too_blocks_nothing(tmp_path):
    sulking = f"[ -e refused ] || {AGENT} poll || touch refused"
    results = pqota.lab(driver_with(tmp_path, poll=sulking), only="image-timestamp-expiry")
    assert verdicts(results)["image-timestamp-expiry"] == "undecided"
    assert "its honest twin too" in results.problems[0]


@pytest.mark.slow
def test_a_driver_with_one_board_gets_one_trial_at_a_time(tmp_path):
    (board := tmp_path / "board").mkdir()
    driver = script(tmp_path, f'[ $1 != describe ] && cd {board} && exec {AGENT} "$@"')
    results = pqota.lab(driver, only="*-timestamp-expiry", jobs=3)
    assert results.passed, results.problems
    assert "one at a time" in results.runs[0].description


@pytest.mark.slow
def test_a_driver_of_three_calls_runs_side_by_side_and_has_no_secondary(tmp_path):
    kinds = ["*-timestamp-expiry", "full-secondary/package-hash"]
    results = pqota.lab(driver_with(tmp_path), only=kinds, jobs=2)
    assert verdicts(results) == {
        "update": "passed",
        "director-timestamp-expiry": "blocked",
        "image-timestamp-expiry": "blocked",
        "full-secondary/update": "not-applicable",
        "full-secondary/package-hash": "not-applicable",
    }
    assert "2 at a time" in results.runs[0].description
    assert "No Secondary was tried, since the driver offers none." in results.runs[0].caveats


def test_a_driver_must_work_even_if_no_chosen_trial_applies():
    results = pqota.lab("false", only="full-secondary/package-hash", thorough=True, timeout=9)
    assert verdicts(results) == {"update": "driver-error"}
    assert results.runs[0].trials[0].command == (
        "pqota lab false --suite ecdsa-p256+ml-dsa-65 --thorough --timeout 9 --only update"
    )


@pytest.mark.slow
def test_a_crash_on_an_attack_stands_beside_the_verdict(tmp_path):
    results = pqota.lab(driver_with(tmp_path, poll=f"{AGENT} poll || exit 139"), only="freeze")
    assert "A signal ended the driver's poll, as in a crash, in: freeze." in results.runs[0].caveats


def test_only_the_labs_own_traffic_is_cleared(tmp_path):
    out, driver = tmp_path / "out", driver_with(tmp_path, **IDLE)
    for name in ("traffic/old/driver.log", "traffic/mine/notes"):
        (out / name).parent.mkdir(parents=True)
        (out / name).touch()
    pqota.lab(driver, out=out)
    assert sorted(path.name for path in (out / "traffic").iterdir()) == ["mine", "update"]
    (tmp_path / "traffic").touch()
    with pytest.raises(InvalidInput, match="in the way"):
        pqota.lab(driver, out=tmp_path)


def test_a_script_that_was_saved_with_crlf_is_explained(tmp_path):
    (problem,) = pqota.lab(script(tmp_path, "true", interpreter="/bin/sh\r")).problems
    assert "CRLF" in problem


@pytest.mark.parametrize(
    ("driver", "options", "said"),
    [
        ("", {}, "command line is empty"),
        ("'agent", {}, "cannot read the driver's command line"),
        ("no-such-driver", {}, "the bundled ones are agent"),
        (__file__, {}, "not executable"),
        ("agent", {"only": "rolback"}, "did you mean"),
        ("agent", {"suite": "ml-dsa-66"}, "ml-dsa-66"),
        ("agent", {"jobs": 0}, "--jobs"),
        ("agent", {"timeout": float("nan")}, "--timeout"),
        ("agent", {"listen": "0.0.0.0"}, "one address"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(driver, options, said):
    with pytest.raises(InvalidInput, match=said):
        pqota.lab(driver, **options)
