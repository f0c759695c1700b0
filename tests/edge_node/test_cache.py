import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from edge_node.app import create_app
from edge_node.cache import EdgeCache
from ota_service.relay import Reply, Upstream, add_relay_route
from ota_service.web import new_app
from support.serving import http, serving

PACKAGE = bytes(range(256)) * 4000
PACKAGE_PATH = f"image/targets/{hashlib.sha256(PACKAGE).hexdigest()}.brake-1"


@pytest.fixture
def edge(tmp_path):
    edge = SimpleNamespace(files={}, asked=[], ranges=[], origin=ExitStack())

    def origin(request):
        path = "/".join(request.segments[1:])
        edge.asked.append(path)
        edge.ranges.append(request.range_start)
        return Reply(200, [edge.files[path]]) if path in edge.files else Reply(404, [])

    app = new_app("origin", None)
    add_relay_route(app, origin)
    with (
        edge.origin,
        closing(Upstream("repository", edge.origin.enter_context(serving(app)))) as upstream,
        serving(create_app(EdgeCache(tmp_path, upstream))) as edge.url,
    ):
        edge.get = lambda path, program="line": http("GET", f"{edge.url}/v1/ota/{program}/{path}")
        yield edge


@pytest.mark.parametrize(
    "path",
    [
        PACKAGE_PATH,
        *(f"image/metadata/3.{r}.json" for r in ("root", "snapshot", "targets", "supplier")),
    ],
)
def test_what_cannot_change_is_fetched_once(edge, path):
    edge.files[path] = PACKAGE
    replies = [edge.get(path), edge.get(path)]
    assert [(reply.headers["Pqota-Cache"], reply.data) for reply in replies] == [
        ("miss", PACKAGE),
        ("hit", PACKAGE),
    ]
    assert edge.asked == [path]
    assert edge.get(path, program="other").headers["Pqota-Cache"] == "miss"


@pytest.mark.parametrize(
    "path", ["image/metadata/timestamp.json", "director/car/metadata/3.targets.json"]
)
def test_timestamp_and_director_traffic_are_always_live(edge, path):
    for content in (b"first", b"second"):
        edge.files[path] = content
        assert edge.get(path).data == content


def test_a_new_root_is_seen_at_once(edge):
    path = "image/metadata/2.root.json"
    assert edge.get(path).status == 404
    edge.files[path] = b"root"
    assert edge.get(path).data == b"root"


def test_vehicles_that_miss_together_share_one_fetch(edge):
    edge.files[PACKAGE_PATH] = PACKAGE
    with ThreadPoolExecutor(8) as workers:
        assert {reply.data for reply in workers.map(edge.get, [PACKAGE_PATH] * 8)} == {PACKAGE}
    assert edge.asked == [PACKAGE_PATH]


def test_a_damaged_package_is_not_kept(edge, tmp_path):
    edge.files[PACKAGE_PATH] = PACKAGE[:-1]
    assert edge.get(PACKAGE_PATH).status == 503
    assert not list(tmp_path.iterdir())


def test_a_dead_origin_is_an_error_and_never_an_old_timestamp(edge):
    edge.files["image/metadata/timestamp.json"] = b"old"
    assert edge.get("image/metadata/timestamp.json").status == 200
    edge.origin.close()
    reply = edge.get("image/metadata/timestamp.json")
    assert (reply.status, "repository did not answer" in reply.json()["error"]) == (503, True)


@pytest.mark.parametrize("path", ["%2e%2e/%2e%2e/programs", "image//x", "image/a%3Fb", "a/%00"])
def test_a_path_cannot_leave_the_vehicles_routes(edge, path):
    assert edge.get(path.replace("%2e", "%252e")).status == 404
    assert edge.asked == []


def test_a_range_is_served_from_a_whole_copy(edge):
    edge.files[PACKAGE_PATH] = PACKAGE
    url, size = f"{edge.url}/v1/ota/line/{PACKAGE_PATH}", len(PACKAGE)
    for start in (400_001, size - 1):
        reply = http("GET", url, headers={"Range": f"bytes={start}-"})
        assert (reply.status, reply.data) == (206, PACKAGE[start:])
        assert reply.headers["Content-Range"] == f"bytes {start}-{size - 1}/{size}"
    assert edge.get(PACKAGE_PATH).data == PACKAGE
    assert (edge.asked, edge.ranges) == ([PACKAGE_PATH], [None])


def test_a_relay_passes_ranges_both_ways(edge):
    edge.files[PACKAGE_PATH] = PACKAGE
    app, size = new_app("relay", None), len(PACKAGE)
    with closing(Upstream("edge", edge.url)) as upstream:
        add_relay_route(app, upstream.forward)
        with serving(app) as url:
            replies = [
                http("GET", f"{url}/v1/ota/line/{PACKAGE_PATH}", headers={"Range": f"bytes={n}-"})
                for n in (7, size)
            ]
    assert [(reply.status, reply.headers["Content-Range"], reply.data) for reply in replies] == [
        (206, f"bytes 7-{size - 1}/{size}", PACKAGE[7:]),
        (416, f"bytes */{size}", b""),
    ]
