"""Health, readiness, metrics and API docs, and who may see them."""

import base64
import re
import threading
from typing import Annotated

import pytest
from fastapi import APIRouter, Query
from prometheus_client.parser import text_string_to_metric_families

from edge_node.vehicle_port.__main__ import build_app as vehicle_port
from ota_service.messages.programs import NewProgram
from ota_service.monitoring import readiness
from ota_service.proxy.relay import add_relay_route, on_threads
from ota_service.proxy.traffic import Reply
from ota_service.server.app import new_app
from ota_service.server.settings import Settings
from support.serving import http, serving

BEARER = {"Authorization": "Bearer the-token"}
MONITORING = ("/healthz", "/readyz", "/metrics", "/docs", "/openapi.json")


@pytest.fixture
def url():
    app, routes = new_app("test <service>", "the-token"), APIRouter(prefix="/v1/things")

    @routes.post("/{name}")
    def create(name: str, program: NewProgram, n: Annotated[int, Query(le=7)] = 1) -> str:
        """Makes a <b>thing</b>."""
        return str(1 // n)

    app.include_router(routes)
    add_relay_route(app, on_threads(lambda _: Reply(200, [b"abc", b"de"])))
    with serving(app) as url:
        yield url


def statuses(url, **options):
    return [http("GET", url + path, **options).status for path in MONITORING]


def samples(url, name):
    text = http("GET", f"{url}/metrics", headers=BEARER).data.decode()
    return {
        tuple(value for _, value in sorted(sample.labels.items())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == f"pqota_http_{name}" and "/metrics" not in sample.labels.values()
    }


def test_only_health_and_readiness_are_open_on_a_service_with_a_token(url):
    assert statuses(url) == [200, 200, 401, 401, 401]
    assert statuses(url, headers=BEARER) == [200] * 5


def test_the_vehicle_port_shows_nothing_but_health_and_the_vehicles_routes(stack):
    with serving(vehicle_port(Settings({"PQOTA_UPSTREAM_URL": stack.edge.url}))) as url:
        for offered in ("", "Bearer", "Bearer ", "Bearer None", "Basic Og=="):
            assert statuses(url, headers={"Authorization": offered}) == [200] + [401] * 4
        assert http("GET", f"{url}/v1/ota/%2e%2e/%2e%2e/metrics").status in (401, 404)


@pytest.mark.parametrize("name", ["signer", "repository", "edge", "attacker", "vehicles"])
def test_every_service_has_it_all_and_its_page_lists_every_route(stack, name):
    client = getattr(stack, name)
    headers = {} if name == "edge" else client._headers
    assert statuses(client.url, headers=headers) == [200] * 5
    document = http("GET", f"{client.url}/openapi.json", headers=headers)
    page = http("GET", f"{client.url}/docs", headers=headers).data.decode()
    for path, operations in document.json()["paths"].items():
        assert all(f"{method.upper()} {path} " in page for method in operations)
    schemas = set(document.json()["components"]["schemas"])
    assert set(re.findall(r'/schemas/([^"]+)"', document.data.decode())) <= schemas
    assert set(re.findall(r'(?:href|src)="#?([^"]*)"', page)) <= schemas | {"openapi.json"}


def test_the_docs_say_what_needs_the_token_and_keep_text_as_text(url):
    paths = http("GET", f"{url}/openapi.json", headers=BEARER).json()["paths"]
    create = paths["/v1/things/{name}"]["post"]
    assert (create["security"], paths["/healthz"]["get"]["security"]) == ([{"token": []}], [])
    assert set(create["responses"]) == {"200", "default"}
    page = http("GET", f"{url}/docs", headers=BEARER).data.decode()
    assert all(text in page for text in ("test &lt;service&gt;", "&lt;b&gt;thing", "maximum 7"))
    assert "<script" not in page


def test_a_browser_may_give_the_token_as_a_password_but_only_to_read(url):
    def basic(password):
        return {"Authorization": "Basic " + base64.b64encode(b"anyone:" + password).decode()}

    asked = http("GET", f"{url}/docs", headers={"Accept": "text/html"})
    assert asked.headers["WWW-Authenticate"].startswith("Basic ")
    assert http("GET", f"{url}/docs", headers=basic(b"the-token")).status == 200
    for wrong in (basic(b"other"), basic(b""), {"Authorization": "Basic \xe9!"}):
        assert http("GET", f"{url}/docs", headers=wrong).status == 401
    assert http("POST", f"{url}/v1/things/a", headers=basic(b"the-token")).status == 401


def test_requests_are_counted_by_template_whatever_a_caller_sends(url):
    body, headers = b'{"id": "a"}', BEARER | {"Content-Type": "application/json"}
    for n in range(3):
        http("POST", f"{url}/v1/things/thing-{n}?n={n}", body=body, headers=headers)
        http("GET", f"{url}/v1/ota/line-{n}/director/car-{n}/metadata/{n}.root.json")
        http("GET", f"{url}/v1/ota/line-{n}/odd-{n}")
        http(("PURGE", "LINK", "COPY")[n], f"{url}/odd-{n}")
    things, metadata = "/v1/things/{name}", "/v1/ota/{program}/director/{vehicle}/metadata/{name}"
    assert samples(url, "requests_total") == {
        ("POST", things, "200"): 2,
        ("POST", things, "500"): 1,
        ("GET", metadata, "200"): 3,
        ("GET", "/v1/ota/{path}", "200"): 3,
        ("other", "none", "401"): 3,
    }
    assert samples(url, "received_bytes_total")["POST", things] == 3 * len(body)
    assert samples(url, "sent_bytes_total")["GET", metadata] == 15
    assert samples(url, "request_duration_seconds_count")["GET", metadata] == 3
    assert samples(url, "request_duration_seconds_sum")["GET", metadata] > 0


def test_readiness_names_what_fails_or_hangs_and_keeps_the_reason_to_itself(monkeypatch):
    mended, calls = threading.Event(), []

    def database():
        if not mended.is_set():
            raise OSError("no route to db.internal")

    def blobs():
        calls.append("blobs")
        mended.wait(30)

    with serving(new_app("x", "t", readiness={"database": database, "blobs": blobs})) as url:
        with monkeypatch.context() as patch:
            patch.setattr(readiness, "CHECK_SECONDS", 0.1)
            replies = [http("GET", f"{url}/readyz") for _ in range(3)]
        failing = {"ready": False, "checks": {"database": False, "blobs": False}}
        assert [(reply.status, reply.json()) for reply in replies] == [(503, failing)] * 3
        assert (calls, http("GET", f"{url}/healthz").status) == (["blobs"], 200)
        mended.set()
        reply = http("GET", f"{url}/readyz")
        assert (reply.status, reply.json()["checks"]) == (200, {"database": True, "blobs": True})
