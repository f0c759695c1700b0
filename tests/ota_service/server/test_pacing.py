"""The rate limit, on a stopwatch that the test turns."""

from types import SimpleNamespace

import pytest

from edge_node.vehicle_port.__main__ import build_app
from ota_core import InvalidInput
from ota_service.proxy.relay import add_relay_route, on_threads
from ota_service.proxy.traffic import Reply
from ota_service.server import app as apps
from ota_service.server import pacing
from ota_service.server.pacing import BURST_SECONDS, BYTES_PER_REQUEST, Pacer
from ota_service.server.settings import Settings
from support.serving import http, serving

MANIFEST = "/v1/ota/line/director/car/manifest"


@pytest.fixture
def watch(monkeypatch):
    made = SimpleNamespace(now=1000.0)
    made.pacer = lambda rate: Pacer(rate, lambda: made.now)
    monkeypatch.setattr(apps, "Pacer", made.pacer)
    return made


def admitted(pacer, address, tries=100):
    return [pacer.admit(address) for _ in range(tries)].count(0)


def test_a_burst_is_followed_by_the_rate_however_often_a_sender_is_refused(watch):
    pacer = watch.pacer(2)
    assert admitted(pacer, "192.0.2.1") == 2 * BURST_SECONDS
    watch.now += 3
    assert admitted(pacer, "192.0.2.1") == 6
    watch.now += 86400
    assert admitted(pacer, "192.0.2.1") == 2 * BURST_SECONDS


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [
        ("192.0.2.1", "::ffff:192.0.2.1", "::ffff:192.0.2.2"),
        ("2001:db8::1", "2001:db8::ffff:2", "2001:db8:0:1::1"),
        ("fe80::1%eth0", "fe80::2", ""),
    ],
)
def test_one_subscriber_has_one_allowance(watch, first, same, other):
    pacer = watch.pacer(1)
    counts = [admitted(pacer, each) for each in (first, same, other)]
    assert counts == [BURST_SECONDS, 0, BURST_SECONDS]


def test_only_the_latest_senders_are_remembered(watch, monkeypatch):
    monkeypatch.setattr(pacing, "MAX_SENDERS", 2)
    pacer = watch.pacer(1)
    counts = [admitted(pacer, f"192.0.2.{n}") for n in (1, 2, 1, 3, 1)]
    assert counts == [BURST_SECONDS, BURST_SECONDS, 0, BURST_SECONDS, BURST_SECONDS]


def test_a_service_refuses_before_any_work_and_still_serves_its_operator(watch):
    app, served = apps.new_app("paced", "t", requests_per_second=1), []
    add_relay_route(app, on_threads(lambda request: served.append(request) or Reply(200, [])))
    with serving(app) as url:
        assert http("GET", f"{url}/metrics").status == 401
        body = b" " * (BURST_SECONDS + 3) * BYTES_PER_REQUEST
        assert http("POST", url + MANIFEST, body=body).status == 200
        for method, path in [("POST", MANIFEST), ("GET", "/readyz"), ("GET", "/metrics")]:
            reply = http(method, url + path)
            assert (reply.status, reply.headers["Retry-After"]) == (429, "6")
        assert "may make 1 requests a second" in reply.json()["error"]
        metrics = http("GET", f"{url}/metrics", headers={"Authorization": "Bearer t"})
        assert (b'status="429"' in metrics.data, len(served)) == (True, 1)
        watch.now += 6
        assert http("POST", url + MANIFEST).status == 200


def test_the_vehicle_port_takes_its_rate_from_a_setting(watch):
    def port(rate):
        given = {"UPSTREAM_URL": "http://127.0.0.1:1", "REQUESTS_PER_SECOND": rate}
        return build_app(Settings({f"PQOTA_{name}": value for name, value in given.items()}))

    with serving(port("1")) as url:
        statuses = [http("GET", f"{url}/healthz").status for _ in range(BURST_SECONDS + 1)]
    assert statuses == [200] * BURST_SECONDS + [429]
    with pytest.raises(InvalidInput, match="at least 1"):
        port("0")
