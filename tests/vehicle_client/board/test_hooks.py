"""Hook commands, as real child processes."""

import signal
from pathlib import Path

import pytest

from support.agent import eventually, lines_of


def test_hooks_run_in_order_and_are_told_the_slot(line, ecu):
    image = line.publish(1)
    told = "$PQOTA_SLOT $PQOTA_TRIAL"
    ecu.script(
        preconditions="echo preconditions >>calls",
        activate=f'echo activate {told} >>calls; cp "$PQOTA_SLOT_PATH" activated',
        health=f"echo health {told} >>calls",
        confirm=f"echo confirm {told} >>calls",
    )
    ecu.call("update")
    asked = ["preconditions"] * 3  # before and after the slot is written, and at the switch
    assert lines_of(ecu.folder / "calls") == [*asked, "activate b 1", "health b", "confirm b"]
    assert (ecu.folder / "activated").read_bytes() == image


def test_command_text_is_split_but_meets_no_shell(line, ecu):
    line.publish(1)
    ecu.configure(hooks={"health": "touch 'two words' $(id) ;"})
    ecu.call("update")
    assert {"two words", "$(id)", ";"} < {path.name for path in ecu.folder.iterdir()}


def test_update_waits_until_the_vehicle_is_parked(line, ecu, old):
    new = line.publish(2)
    ecu.script(preconditions=r"test -e parked || { printf 'moving\033[2J\n'; exit 1; }")
    assert ecu.call("update").stdout == "waiting: car/gateway: moving\\x1b[2J\n"
    assert ecu.current() == old
    (ecu.folder / "parked").touch()
    ecu.call("update")
    assert ecu.current() == new


def test_unhealthy_image_falls_back_is_reported_and_is_not_tried_again(line, ecu, old):
    new = line.publish(2)
    ecu.script(
        activate="echo $PQOTA_SLOT $PQOTA_TRIAL >>starts",
        health="test -e mended || { echo no heartbeat; exit 4; }",
    )
    done = ecu.run("update", status=1)
    assert "fell back from gateway-2 (release 2)" in done.stdout
    assert "the health hook exited with 4: no heartbeat" in done.stderr
    assert (ecu.current(), ecu.status()["floor"], line.seen().state) == (old, 1, "fell-back")

    assert "will not be tried again" in ecu.call("update").stdout
    assert lines_of(ecu.folder / "starts") == ["a 1", "b 0"]

    (ecu.folder / "mended").touch()
    ecu.call("update", "--retry-failed")
    assert ecu.current() == new


def test_hook_that_hangs_is_killed_with_its_children(line, ecu, old):
    line.publish(2)
    ecu.script(health="sleep 600 & echo $! >child; wait")
    ecu.configure(hooks={"timeout_seconds": 1})

    assert "the health hook took more than 1 s" in ecu.run("update", status=1).stderr

    assert ecu.current() == old
    status = Path("/proc", (ecu.folder / "child").read_text().strip(), "status")

    def has_ended():
        try:
            return "zombie" in status.read_text()
        except OSError:
            return True

    eventually(has_ended)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["sh", "-c", 'echo no; test "$PQOTA_TRIAL" = 0'], "the activate hook exited with 1: no"),
        (["sh", "-c", 'test "$PQOTA_TRIAL" = 0 || kill $$'], "was ended by signal 15"),
    ],
)
def test_activation_that_keeps_failing_is_given_up(line, ecu, old, command, said):
    line.publish(2)
    ecu.configure(hooks={"activate": command})
    for _ in range(3):
        assert said in ecu.call("update").stdout
    assert "fell back" in ecu.call("update", status=1).stdout
    assert ecu.current() == old


def test_missing_preconditions_hook_is_no_permission(line, ecu, old):
    line.publish(2)
    ecu.configure(hooks={"preconditions": "./absent"})
    assert "cannot run ./absent: No such file" in ecu.call("update", status=3).stdout
    assert ecu.current() == old


def test_nothing_is_written_unless_the_running_slot_is_known(line, ecu, old):
    line.publish(2)
    ecu.script(running="echo c")
    assert "must print a or b, not 'c'" in ecu.call("update", status=3).stdout
    assert not (ecu.state / "slots/a").exists()


def test_activation_by_a_reboot_that_ends_the_agent_is_finished_with_no_network(
    line, ecu, old, interceptor
):
    new = line.publish(2)
    (ecu.folder / "booted").write_text("b")
    ecu.script(running="cat booted", activate="echo $PQOTA_SLOT >booted; kill -9 $PPID")
    ecu.run("update", status=-signal.SIGKILL)
    assert (ecu.status()["floor"], line.seen().state) == (1, "pending")

    interceptor.is_down = True
    assert "installed gateway-2" in ecu.call("update", status=3).stdout
    assert (ecu.current(), ecu.status()["floor"]) == (new, 2)

    interceptor.is_down = False
    ecu.call("update")
    assert line.seen().state == "up-to-date"
