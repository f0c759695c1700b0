"""No unsigned reply keeps a vehicle from its metadata in silence."""

from contextlib import nullcontext
from datetime import timedelta
from types import SimpleNamespace

import pytest

from ota_core.uptane.layout import Role
from support.backend import DIRECTOR, IMAGE
from vehicle_client.board.schedule import patient_cycles
from vehicle_client.board.settings import ServerSettings
from vehicle_client.ports import Response

SINCE = "no fresh signed metadata since 2031-01-01 00:00 UTC"


def withhold(car, ending, status):
    def request(path, body=None, offset=0):
        if path.endswith(ending):
            return nullcontext(Response(status, {}, iter([])))
        return car.backend.request(path, body, offset)

    car.transport = SimpleNamespace(request=request)


def after(car, **time):
    car.backend.now += timedelta(**time)
    car.backend.publish(IMAGE)
    car.backend.publish(DIRECTOR)
    return car.update()


@pytest.mark.parametrize(
    ("file", "status"),
    [
        ("car/metadata/timestamp.json", 404),
        ("car/metadata/timestamp.json", 503),
        (".snapshot.json", 403),
        (".targets.json", 204),
        ("image/metadata/timestamp.json", 410),
    ],
)
def test_a_withheld_file_is_told_at_once_and_becomes_an_alarm(
    car, backend, next_brake, file, status
):
    backend.release((next_brake, "brake"))
    withhold(car, file, status)
    assert after(car, days=1).failure
    assert bool(backend.last_manifest().waiting) == (status in (403, 404, 410))
    result = after(car, days=2, seconds=-1)
    assert (result.rejection, result.stale) == (None, None)
    assert backend.last_manifest().waiting == f"{SINCE}: {result.failure}"

    assert after(car, seconds=1).stale == SINCE
    assert backend.reported_rejections() == ["expired"]

    car.transport = backend
    result = car.update()
    assert (result.stale, result.rejection, car.runs("brake")) == (None, None, b"three")
    assert (backend.last_manifest().waiting, car.journal.outage) == (None, None)


@pytest.mark.parametrize(("status", "reported"), [(404, ["expired"]), (503, [])])
def test_one_broken_request_after_parking_is_told_but_no_alarm(car, backend, status, reported):
    withhold(car, "timestamp.json", status)
    assert after(car, days=30).stale == SINCE
    assert backend.last_manifest().waiting.startswith(SINCE)
    assert backend.reported_rejections() == reported


def test_an_earlier_reason_gives_way_to_a_rejection_and_not_to_another_error(car, backend):
    withhold(car, "timestamp.json", 404)
    reason = car.update().waiting
    withhold(car, "", 503)
    assert (car.update().waiting, reason.startswith(SINCE)) == (reason, True)
    withhold(car, "timestamp.json", 200)
    result = car.update()
    assert (result.rejection.code, result.waiting) == ("malformed", None)
    assert after(car, days=3).stale == SINCE


def test_a_replay_before_the_404_wins_no_more_time(car, backend):
    backend.now += timedelta(days=2)
    assert car.update().failure is None
    withhold(car, backend.path(DIRECTOR, Role.TIMESTAMP), 404)
    assert after(car, days=1).rejection.code == "expired"


def test_with_no_timestamp_to_go_by_it_waits_three_days(car, backend):
    del car.boards["gateway"].storage.records["director/timestamp.json"]
    withhold(car, "timestamp.json", 404)
    assert after(car, days=2).rejection is None
    assert after(car, days=1).rejection.code == "expired"


def test_a_vehicle_that_hears_nothing_counts_its_cycles(car, backend):
    withhold(car, "", 503)
    assert car.update().stale is None
    (journal := car.journal).outage.cycles += 69
    journal.save()
    assert [car.update().stale for _ in range(2)] == [None, SINCE]
    car.transport = backend
    assert (car.update().stale, backend.reported_rejections()) == (None, [])


@pytest.mark.parametrize(("poll", "retry", "cycles"), [(3600, 15, 80), ("24h", "24h", 3)])
def test_the_patience_follows_the_polling(poll, retry, cycles):
    assert patient_cycles(ServerSettings(poll_seconds=poll, retry_seconds=retry)) == cycles
