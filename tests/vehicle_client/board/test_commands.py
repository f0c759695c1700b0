"""`update`, `run`, `status` and `boot`, as a user meets them."""

import json
import random
import re
import signal
import stat

import pytest

from support.agent import Ecu, Line
from vehicle_client.board.schedule import Schedule
from vehicle_client.board.settings import ServerSettings


def test_real_firmware_reaches_the_slot_over_https(pqota_up, line, blank, real_firmware):
    assert pqota_up.url.startswith("https://")
    blank.run("provision", line.enrol("gateway"))
    line.operator.publish(
        line.name, "u", real_firmware, hardware_id="gateway", release=7, label="1.10"
    )
    line.assign("u")

    assert blank.run("update").stdout == "installed u (release 7, 1.10) on car/gateway\n"

    assert blank.current() == real_firmware.read_bytes()
    assert line.seen().state == "up-to-date"
    assert "Runs         u (release 7, 1.10) in slot b" in blank.run("status").stdout
    status = blank.status()
    assert (status["format"], status["floor"], status["slot"]) == (1, 7, "b")
    assert [entry["state"] for entry in status["history"]][-3:] == ["verify", "finish", "finished"]
    assert list((blank.state / "downloads").iterdir()) == []
    assert blank.call("update").stdout == "up to date\n"


@pytest.mark.parametrize("suite", ["falcon-512", "ed25519+dilithium2"])
def test_other_suites(line, tmp_path, suite):
    other, ecu = Line(line.operator, tmp_path, suite), Ecu(tmp_path / "other")
    ecu.call("provision", other.enrol("gateway"))
    image = other.publish(1)
    ecu.call("update")
    assert ecu.current() == image


def test_records_are_private_and_versioned(ecu, old):
    records = list(ecu.state.glob("*.json"))
    assert {"identity.json", "fuses.json", "state.json"} < {path.name for path in records}
    assert {json.loads(path.read_text())["format"] for path in records} == {1}
    assert {stat.S_IMODE(path.stat().st_mode) for path in [*records, ecu.state / "lock"]} == {0o600}


def test_record_from_a_newer_agent_is_left_alone(ecu, old):
    record = ecu.state / "ucm.json"
    record.write_text(record.read_text().replace('"format":1', '"format":2'))
    before = ecu.files()
    assert "ucm.json is damaged, or from a newer agent" in ecu.call("update", status=3).stderr
    assert ecu.files() == before


def test_altered_package_is_rejected_and_reported(line, ecu, old, interceptor):
    line.publish(2)
    interceptor.alter = lambda path, body: body[:-1] + b"?" if "/image/targets/" in path else body

    assert ecu.run("update", status=1).stdout.startswith("rejected: hash-mismatch: ")

    assert ecu.current() == old
    assert [each.code for each in line.seen().rejections] == ["hash-mismatch"]


def test_run_holds_the_lock_polls_on_a_signal_and_lets_go_when_killed(line, ecu):
    with ecu.started("run") as process:
        ecu.logged("up to date")
        assert "another pqota-vehicle is using" in ecu.run("update", status=3).stderr
        assert ecu.status()["installed"] is None  # which needs no lock

        image = line.publish(1)
        process.send_signal(signal.SIGUSR1)  # the next poll was an hour away
        ecu.logged("installed gateway-1")
    assert ecu.current() == image
    assert ecu.call("update").stdout == "up to date\n"


def test_run_backs_off_while_the_server_is_down_and_then_updates(line, ecu, interceptor):
    image = line.publish(1)
    ecu.configure(server={"retry_seconds": 0.2, "poll_seconds": 1000})
    interceptor.is_down = True
    with ecu.started("run") as process:
        failures = ecu.logged("failed: HTTP status 503", times=3)
        interceptor.is_down = False
        (success,) = ecu.logged("installed gateway-1")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT

    for said, base in zip([*failures[:3], success], [0.2, 0.4, 0.8, 1000], strict=True):
        delay = float(re.search(r"next cycle in (\S+) s", said)[1])
        assert 0.75 * base - 0.051 <= delay <= 1.25 * base + 0.051  # it is printed rounded
    assert ecu.current() == image


def test_back_off_doubles_to_the_poll_interval_and_starts_afresh_after_success():
    class Fair(random.Random):
        def random(self):
            return 0.5

    schedule = Schedule(ServerSettings(retry_seconds=10, poll_seconds=60), Fair())
    outcomes = [True] * 5 + [False, True]
    assert [schedule.delay(unfinished=each) for each in outcomes] == [10, 20, 40, 60, 60, 60, 10]


@pytest.mark.parametrize(("asked", "least"), [(600, 600), (1e9, 3600)])
def test_retry_after_is_heeded_for_up_to_an_hour(asked, least):
    fleet = [Schedule(ServerSettings(poll_seconds=100), random.Random(n)) for n in range(50)]
    delays = {schedule.delay(unfinished=True, retry_after=asked) for schedule in fleet}
    assert (len(delays), least <= min(delays), max(delays) <= 1.5 * least) == (50, True, True)


def test_jitter_spreads_a_fleet():
    fleet = [Schedule(ServerSettings(poll_seconds=100), random.Random(n)) for n in range(200)]
    delays = [schedule.delay(unfinished=False) for schedule in fleet]
    assert 75 <= min(delays) < 80
    assert 120 < max(delays) <= 125


def test_boot_falls_back_from_altered_flash_and_an_update_mends_it(line, ecu, old):
    new = line.publish(2)
    ecu.call("update")
    assert ecu.call("boot").stdout == f"{ecu.state}/slots/a\n"
    (ecu.state / "slots/a").write_bytes(b"?" + new[1:])

    done = ecu.run("boot")

    assert (done.stdout, ecu.current()) == (f"{ecu.state}/slots/b\n", old)
    assert "gateway-2 in slot a was altered" in done.stderr
    assert "reported from earlier: hash-mismatch" in ecu.call("update").stdout
    assert ecu.current() == new


def test_boot_names_no_slot_if_both_were_altered(line, ecu, old):
    line.publish(2)
    ecu.call("update")
    for slot in "ab":
        (ecu.state / "slots" / slot).write_bytes(b"altered")
    assert ecu.call("boot", status=1).stdout == ""


def test_boot_checks_the_slot_that_a_trial_falls_back_to(line, ecu, old):
    line.publish(2)
    ecu.script(running="echo b")  # so that the trial waits for a reboot
    assert "yet to reboot" in ecu.call("update").stdout
    for slot in "ab":
        (ecu.state / "slots" / slot).write_bytes(b"altered")
    assert ecu.call("boot", status=1).stdout == ""
