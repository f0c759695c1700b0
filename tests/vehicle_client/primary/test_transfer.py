"""Downloads that stop, servers that misbehave, and disks that are too small."""

from contextlib import contextmanager

import pytest

from ota_core import Unavailable
from support.checks import flip
from vehicle_client.ports import Response

IMAGE = bytes(range(256)) * 400


class PackageServer:
    """Answers package requests with `reply(package, offset)`, and counts what it sends."""

    def __init__(self, backend, reply):
        self.backend, self.reply, self.offsets, self.sent = backend, reply, [], 0

    @contextmanager
    def request(self, path, body=None, offset=0):
        if "/image/targets/" not in path:
            with self.backend.request(path, body) as response:
                yield response
            return
        self.offsets.append(offset)
        status, start, chunks = self.reply(self.backend.files[path], offset)
        yield Response(status, {"Content-Range": f"bytes {start}-"}, self.counted(chunks))

    def counted(self, chunks):
        for chunk in chunks:
            self.sent += len(chunk)
            yield chunk


def honest(package, offset):
    return 206 if offset else 200, offset, [package[offset:]]


def corrupt(package, offset):
    return honest(flip(package, -1), offset)


def dropping(package, offset):
    def chunks():
        yield package[offset : len(package) * 2 // 5]
        raise Unavailable("the link dropped")

    return 206 if offset else 200, offset, chunks()


@pytest.fixture
def target(car, backend):
    target = backend.add_package("brake-3", IMAGE, "brake", 3)
    backend.release((target, "brake"))
    return target


@pytest.fixture
def held(car, backend, target):
    """The bytes that a download which stopped at 40% has left."""
    car.transport = PackageServer(backend, dropping)
    result = car.update()
    assert (result.failure, result.rejection) == ("the link dropped", None)
    return car.transport.sent


def finishes(car, reply):
    car.transport = PackageServer(car.backend, reply)
    result = car.update()
    assert (result.rejection, result.failure, car.runs("brake")) == (None, None, IMAGE)
    return car.transport


def test_only_the_rest_is_fetched(car, target, held):
    server = finishes(car, honest)
    assert (server.offsets, server.sent) == ([held], target.length - held)


def test_a_server_may_ignore_the_range(car, held):
    assert finishes(car, lambda package, _: (200, 0, [package])).offsets == [held]


def test_a_server_may_shorten_the_range(car, target, held):
    server = finishes(car, lambda package, at: (206, at, [package[at : at + 10_000]]))
    assert server.offsets == list(range(held, target.length, 10_000))


def test_a_server_may_start_the_range_early(car, held):
    assert finishes(car, lambda package, at: (206, at - 99, [package[at - 99 :]])).offsets == [held]


def test_a_range_that_cannot_be_met_starts_afresh(car, held):
    server = finishes(car, lambda package, at: (416, 0, []) if at else honest(package, 0))
    assert server.offsets == [held, 0]


@pytest.mark.parametrize(
    "reply",
    [lambda package, at: (206, at + 1, [package[at + 1 :]]), lambda _, at: (206, at, [])],
    ids=["gap", "empty"],
)
def test_a_useless_range_ends_the_cycle_and_keeps_the_part(car, backend, target, held, reply):
    car.transport = PackageServer(backend, reply)
    assert ("range" in car.update().failure, car.downloads.size(target.sha256)) == (True, held)


def test_a_damaged_part_is_fetched_again_and_nobody_is_blamed(car, target, held):
    car.downloads.files[target.sha256][1000] ^= 1
    assert finishes(car, honest).offsets == [held, 0]


def test_a_changed_file_is_not_joined_to_the_old_part(car, backend, held):
    backend.release((backend.add_package("brake-3", IMAGE, "brake", 3), "brake"))  # signed anew
    assert (finishes(car, honest).offsets, car.downloads.names()) == ([0], [])


@pytest.mark.parametrize("resuming", [False, True])
def test_a_corrupt_cached_copy_is_reported_and_the_next_source_is_tried(
    request, car, backend, target, resuming
):
    if resuming:
        request.getfixturevalue("held")
    car.transport = PackageServer(backend, corrupt)
    car.mirrors = [PackageServer(backend, corrupt), PackageServer(backend, honest)]
    assert (car.update().rejection.code, car.runs("brake")) == ("hash-mismatch", IMAGE)
    assert [mirror.offsets for mirror in car.mirrors] == [[0], [0]]
    assert backend.last_reports()["gateway"].rejection.code == "hash-mismatch"


def test_a_mirror_carries_on_where_a_source_dropped(car, backend, target):
    car.mirrors = [PackageServer(backend, honest)]
    assert [finishes(car, dropping).sent] == car.mirrors[0].offsets


def test_the_speed_floor_holds_over_many_short_ranges(car, backend, held, refuses):
    def trickle(package, offset):
        car.seconds += 1
        return 206, offset, [package[offset : offset + 1]]

    car.transport = PackageServer(backend, trickle)
    refuses("too-slow")
    assert finishes(car, honest).offsets[0] > held


@pytest.mark.parametrize("tight", ["downloads", "slot"])
def test_too_little_room_is_refused_up_front_and_then_carries_on(car, backend, target, tight):
    store = car.downloads if tight == "downloads" else car.boards["brake"].slots
    needed = target.length if tight == "downloads" else len(IMAGE)
    store.room = needed - 1234
    car.transport = PackageServer(backend, honest)
    assert "needs 1,234 more bytes" in car.update().waiting
    assert ("1,234" in backend.last_manifest().waiting, car.transport.offsets) == (True, [])
    store.room = needed
    finishes(car, honest)


def test_a_disk_that_fills_in_mid_write_is_a_failure_and_no_crash(car, target, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(car.downloads, "appending", full)
        assert "No space left" in car.update().failure
    finishes(car, honest)


def test_ranges_that_all_start_early_are_not_read_without_end(car, backend, target, held, refuses):
    car.transport = PackageServer(backend, lambda package, at: (206, 0, [package[: at + 500]]))
    refuses("too-large", "repeating")
    assert car.transport.sent < 3 * target.length


def test_a_slow_source_is_reported_even_if_a_mirror_saves_the_day(car, backend, target):
    def trickle(package, offset):
        car.seconds += 1
        return 206, offset, [package[offset : offset + 1]]

    car.transport, car.mirrors = PackageServer(backend, trickle), [PackageServer(backend, honest)]
    car.update()
    assert (car.runs("brake"), backend.reported_rejections()) == (IMAGE, ["too-slow"])


def test_an_entry_of_no_length_is_refused_and_not_tried_for_ever(car, backend, next_brake, refuses):
    backend.release((next_brake.model_copy(update={"length": 0}), "brake"))
    attempts = iter(range(10))
    car.downloads.delete = lambda _: next(attempts)
    refuses("hash-mismatch")


def test_ranges_may_repeat_as_much_as_the_file_is_long(car, target):
    half = target.length // 2
    ends = iter([half, target.length - half + 1, None])
    starts = iter([0, 0, 1])

    def overlapping(package, _):
        return 206, (start := next(starts)), [package[start : next(ends)]]

    assert finishes(car, overlapping).sent == 2 * target.length


def test_a_whole_file_that_is_short_is_not_asked_for_again(car, backend, target, refuses):
    car.transport = PackageServer(backend, lambda package, _: (200, 0, [package[:-1]]))
    refuses("hash-mismatch")
    assert car.transport.offsets == [0]
