"""What is cached and what is not, ranges, and fetching once."""

from contextlib import ExitStack, closing
from http.client import IncompleteRead

import pytest

from ota_service.proxy.relay import add_relay_route, on_threads
from ota_service.proxy.upstream import Upstream
from ota_service.server.app import new_app
from support.serving import http, serving


def test_what_cannot_change_is_fetched_once(origin, edge):
    package, content = origin.publish()
    roles = ("root", "snapshot", "targets", "supplier")
    for path in (package, *(f"image/metadata/3.{role}.json" for role in roles)):
        origin.files[path] = content
        assert [edge.fetch(path), edge.fetch(path)] == [("miss", content), ("hit", content)]
        assert origin.asked.count(path) == 1
        assert edge.get(path, program="other").headers["Pqota-Cache"] == "miss"
    assert edge.metric('edge_replies_total{outcome="hit"}') == 5
    assert edge.metric('edge_replies_total{outcome="miss"}') == edge.metric("edge_entries") == 10


def test_timestamp_and_director_traffic_are_always_live(origin, edge):
    for path in ("image/metadata/timestamp.json", "director/car/metadata/3.targets.json"):
        for content in (b"first", b"second"):
            origin.files[path] = content
            assert edge.fetch(path) == ("pass", content)


def test_a_new_root_is_seen_at_once(origin, edge):
    path = "image/metadata/2.root.json"
    assert edge.get(path).status == 404
    origin.files[path] = b"root"
    assert edge.get(path).data == b"root"


def test_a_not_found_that_is_still_on_its_way_does_not_hide_a_new_root(origin, edge):
    path, origin.pause_at = "image/metadata/2.root.json", 0
    with edge.asking(path) as early:
        while not origin.asked:
            edge.wait_for_requests(1)
        origin.files[path] = b"root"
        with edge.asking(path) as late:
            edge.wait_for_requests(2)
            origin.go_on.set()
            assert (early.getresponse().status, late.getresponse().read()) == (404, b"root")


def test_a_miss_is_passed_on_while_it_is_being_fetched(origin, edge):
    path, content = origin.publish()
    origin.pause_at = 300_001
    with edge.asking(path) as connection:
        reply = connection.getresponse()
        assert reply.read(300_001) == content[:300_001]
        assert edge.fetch(path, "299990-300000") == ("miss", content[299_990:300_001])
        origin.go_on.set()
        assert reply.read() == content[300_001:]
    assert origin.asked == [path]


def test_500_simultaneous_misses_share_one_fetch(origin, edge_process):
    edge = edge_process
    path, content = origin.publish(300_000)
    origin.files["image/metadata/timestamp.json"] = b"now"
    origin.pause_at = 1000
    with ExitStack() as requests:
        connections = [requests.enter_context(edge.asking(path)) for _ in range(500)]
        replies = [connection.getresponse() for connection in connections]
        assert {reply.read(1000) for reply in replies} == {content[:1000]}
        origin.pause_at = None
        assert edge.get("image/metadata/timestamp.json").data == b"now"  # none of them blocks it
        origin.go_on.set()
        assert all(reply.read() == content[1000:] for reply in replies)
    assert origin.asked.count(path) == edge.metric("edge_fetches_total") == 1
    assert edge.metric('edge_replies_total{outcome="miss"}') == 500


def test_misses_that_come_before_the_origins_first_byte_share_its_fetch(origin, edge):
    path, content = origin.publish()
    origin.pause_at = 0
    with ExitStack() as requests:
        connections = [requests.enter_context(edge.asking(path)) for _ in range(5)]
        edge.wait_for_requests(5)
        origin.go_on.set()
        assert {connection.getresponse().read() for connection in connections} == {content}
    assert origin.asked == [path]


def test_a_fetch_outlives_the_vehicle_that_caused_it(origin, edge):
    path, content = origin.publish()
    origin.pause_at = 10
    with edge.asking(path) as connection:
        connection.getresponse().close()
    edge.wait_for_requests(0)
    origin.go_on.set()
    assert (edge.get(path).data, origin.asked) == (content, [path])


def test_nobody_gets_all_of_a_damaged_package_and_it_is_not_kept(origin, edge):
    path, content = origin.publish()
    origin.files[path], origin.pause_at = b"x" + content[1:], 10
    with edge.asking(path) as connection:
        reply = connection.getresponse()
        origin.go_on.set()
        with pytest.raises(IncompleteRead):
            reply.read()
    assert edge.files() == []
    origin.files[path], origin.pause_at = b"short", None
    assert "sent a damaged brake-1" in edge.get(path).json()["error"]
    origin.files[path] = content
    assert edge.fetch(path) == ("miss", content)


def test_a_fetch_that_breaks_off_is_not_kept_and_the_vehicle_can_resume(origin, edge):
    path, content = origin.publish()
    origin.pause_at, origin.breaks = 400_000, True
    with edge.asking(path) as connection:
        reply = connection.getresponse()
        assert reply.read(400_000) == content[:400_000]
        origin.go_on.set()
        with pytest.raises(IncompleteRead):
            reply.read()
    assert (edge.files(), edge.metric("edge_disk_bytes")) == ([], 0)
    origin.pause_at = None
    assert edge.fetch(path, "400000-") == ("miss", content[400_000:])


def test_with_the_origin_down_it_serves_what_it_holds_and_never_an_old_timestamp(
    origin, start_edge
):
    edge, (package, content) = start_edge(), origin.publish()
    timestamp, root = "image/metadata/timestamp.json", "image/metadata/1.root.json"
    origin.files |= {timestamp: b"old", root: b"root"}
    assert [edge.get(path).status for path in (package, timestamp, root)] == [200] * 3
    origin.running.close()
    for restart in (False, True):
        edge = start_edge() if restart else edge
        assert [edge.fetch(package), edge.fetch(root)] == [("hit", content), ("hit", b"root")]
        for path in (timestamp, "image/metadata/2.root.json"):
            reply = edge.get(path)
            assert (reply.status, "did not answer" in reply.json()["error"]) == (503, True)
        assert http("GET", f"{edge.url}/readyz").status == 200


def test_a_path_cannot_leave_the_vehicles_routes(origin, edge):
    for path in ("%252e%252e/%252e%252e/programs", "image//x", "image/a%3Fb", "a/%00", "a%0d%0ab"):
        assert edge.get(path).status == 404
    assert origin.asked == []


def test_ranges_are_served_from_one_whole_copy(origin, edge):
    path, content = origin.publish(1_000_000)
    for span, first, last in [
        ("400001-", 400_001, 999_999),
        ("999999-", 999_999, 999_999),
        ("0-0", 0, 0),
        ("262143-262144", 262_143, 262_144),
        ("5-2000000", 5, 999_999),
        ("-10", 999_990, 999_999),
        ("-2000000", 0, 999_999),
    ]:
        reply = edge.get(path, span)
        assert (reply.status, reply.data) == (206, content[first : last + 1])
        assert reply.headers["Content-Range"] == f"bytes {first}-{last}/1000000"
    for span in ("1000000-", "1000000-1000001", "-0"):
        reply = edge.get(path, span)
        assert (reply.status, reply.headers["Content-Range"]) == (416, "bytes */1000000")
    for ignored in ("9-3", "0-1,5-6", "-", "x"):
        reply = edge.get(path, ignored)
        assert (reply.status, reply.data) == (200, content)
    assert (origin.asked, origin.ranges) == ([path], [None])


def test_a_relay_passes_ranges_both_ways(origin, edge):
    path, content = origin.publish(1_000_000)
    app = new_app("relay", None)
    with closing(Upstream("edge", edge.url)) as upstream:
        add_relay_route(app, on_threads(upstream.forward))
        with serving(app) as url:
            replies = [
                http("GET", f"{url}/v1/ota/line/{path}", headers={"Range": f"bytes={span}"})
                for span in ("7-", "1000000-", "7-8")
            ]
    assert [(reply.status, reply.headers["Content-Range"], reply.data) for reply in replies] == [
        (206, "bytes 7-999999/1000000", content[7:]),
        (416, "bytes */1000000", b""),
        (206, "bytes 7-8/1000000", content[7:9]),
    ]
