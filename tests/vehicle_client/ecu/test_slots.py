"""The slots' own rules, with no Primary to keep the orders sensible."""

import errno
import hashlib

import pytest

from ota_core import Unavailable
from ota_core.package.image import Image
from support.car import Car
from support.checks import rejected
from vehicle_client.ecu.state import StateRecord
from vehicle_client.ports import NoAnswer


def stage(slots, release):
    data = b"release %d" % release
    sha256 = hashlib.sha256(data).hexdigest()
    image = Image(name=f"r{release}", length=len(data), sha256=sha256, release=release, label="")
    return slots.stage(lambda sink: sink(data) or image)


@pytest.fixture
def bare(backend):
    return Car(backend)


@pytest.fixture
def board(bare):
    return bare.boards["brake"]


@pytest.fixture
def slots(bare, board):
    """Release 1 is confirmed in slot b, and release 2 is staged in slot a."""
    slots = bare.ecu("brake").slots
    assert slots.verify(stage(slots, 1)) == "done"
    assert (slots.commit().release, board.confirmed) == (1, "b")
    stage(slots, 2)
    return slots


def test_only_provisioning_leaves_a_state_record(board):
    assert (StateRecord.exists(board.storage), StateRecord.exists(board.fuses)) == (True, False)


def test_a_staged_image_is_nothing_to_fall_back_on(board, slots):
    board.slots.files["b"] = b"altered"
    with rejected("hash-mismatch", "slot b"):
        slots.boot()
    assert (slots.confirmed, board.started) == (None, "b")


def test_an_image_altered_on_trial_gives_way_to_the_confirmed_one(board, slots):
    slots.activate(slots.staged)
    slots.boot()
    board.slots.files["a"] = b"altered"
    with rejected("hash-mismatch", "slot a"):
        slots.boot()
    assert (slots.confirmed.release, board.runs) == (1, b"release 1")


def test_a_trial_boots_whatever_became_of_the_slot_that_does_not_run(board, slots):
    slots.activate(slots.staged)
    board.slots.files["b"] = b"altered"
    slots.boot()
    assert (slots.is_on_trial, board.runs) == (True, b"release 2")


def test_a_slot_that_is_gone_counts_as_altered(board, slots):
    def gone(*_):
        raise FileNotFoundError(errno.ENOENT, "no such slot")

    board.slots.read = gone
    with rejected("hash-mismatch"):
        slots.boot()


@pytest.mark.parametrize(
    ("started", "altered", "home"), [(1, "b", "a"), (0, "b", "b"), (1, "ab", "b")]
)
def test_a_failed_trial_replaces_altered_code_only_if_it_runs_intact(
    board, slots, started, altered, home
):
    board.needs_reboot = not started
    slots.activate(slots.staged)
    board.slots.files |= dict.fromkeys(altered, b"altered")
    slots.revert()
    assert (board.confirmed, slots.confirmed) == (home, None)


def test_a_slot_that_is_about_to_start_is_not_written(board, slots):
    board.needs_reboot = True
    assert slots.activate(slots.staged) == "awaiting-reboot"
    with pytest.raises(Unavailable, match="in use"):
        stage(slots, 3)
    assert board.slots.files["a"] == b"release 2"


def test_a_slot_that_still_runs_is_not_written(board, slots):
    slots.activate(image := slots.staged)
    board.needs_reboot = True
    slots.revert()
    assert "yet to reboot" in slots.obstacle(image, 0)
    with pytest.raises(Unavailable, match="in use"):
        stage(slots, 3)
    assert board.runs == b"release 2"


def test_a_staged_image_needs_no_more_room(board, slots):
    board.slots.room = 0
    assert slots.obstacle(slots.staged, 0) is None
    assert "more bytes" in slots.obstacle(slots.confirmed, 0)


def test_a_platform_that_runs_neither_slot_does_not_confirm_the_other(board, slots):
    board.running = lambda: None
    for _ in range(5):
        board.reboot()
        slots.boot()
    assert (slots.confirmed.release, board.confirmed) == (1, "b")


@pytest.mark.parametrize("hook", ["activate", "is_healthy"])
def test_a_hook_that_gives_no_answer_uses_up_no_attempt(board, slots, hook):
    def unstartable(*_, **__):
        raise NoAnswer("cannot run it")

    setattr(board, hook, unstartable)
    for _ in range(4):
        with pytest.raises(NoAnswer):
            slots.verify(slots.staged)
    delattr(board, hook)
    assert slots.verify(slots.staged) == "done"
