"""What CDNs, object stores and gateways may answer, over real sockets."""

import gzip
import itertools
import random
import zlib
from contextlib import ExitStack

import pytest

from ota_core.errors import Unavailable
from ota_core.io.http import Connections
from ota_core.io.streams import CHUNK_SIZE
from ota_core.uptane.routes import Routes
from support.checks import rejected
from support.interceptor import answering
from vehicle_client.uplink import http_transport
from vehicle_client.uplink.codings import decoded
from vehicle_client.uplink.http_transport import HttpTransport
from vehicle_client.uplink.requests import Refused, Server, SpeedFloor

ROUTES = Routes("line", "car")
FILE = random.Random(1).randbytes(1000) * 700
GZIP_HEAD, EMPTY_BLOCK = gzip.compress(b"")[:10], b"\0\0\0\xff\xff"
DATE = {"Date": "Sun, 06 Nov 1994 08:49:37 GMT"}


def reply(status, body=b"", headers=()):
    fields = {"Content-Length": len(body), "Connection": "close", **dict(headers)}
    lines = [f"HTTP/1.1 {status} X", *(f"{name}: {value}" for name, value in fields.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body


def coded(coding, body, status=200, headers=()):
    return reply(status, body, {"Content-Encoding": coding, **dict(headers)})


OK = reply(200, FILE)


@pytest.fixture
def seen():
    return []


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(http_transport.time, "sleep", (pauses := []).append)
    return pauses


@pytest.fixture
def serving(seen, pauses):
    """A server that gives these replies in turn, and then the last for ever."""
    with ExitStack() as stack:

        def serve(*replies, detours=True):
            queue = itertools.chain(replies, itertools.repeat(replies[-1]))

            def answer(handler):
                handler.body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
                seen.append(handler)
                handler.wfile.write(next(queue))

            serve.url = stack.enter_context(answering(answer))
            connections = stack.enter_context(Connections())
            return Server(HttpTransport(connections, serve.url, detours=detours), lambda: 0)

        yield serve


LAWFUL = {
    **{
        str(status): [reply(status, b"moved", {"Location": "../there?sig=a%2Fb#part"}), OK]
        for status in (301, 302, 303, 307, 308)
    },
    "interim": [b"HTTP/1.1 102 X\r\n\r\nHTTP/1.1 103 X\r\nLink: </a>\r\n\r\n" + OK],
    "unknown interim": [b"HTTP/1.1 199 X\r\n\r\nHTTP/1.1 100 X\r\n\r\n" + OK],
    "203": [reply(203, FILE)],
    "ended by closing": [b"HTTP/1.0 200 OK\r\n\r\n" + FILE],
    "chunks and a trailer": [
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x;a=b\r\n%b\r\n0\r\nA: b\r\n\r\n"
        % (len(FILE), FILE)
    ],
    "gzip": [coded("GZip", gzip.compress(FILE))],
    "two members": [coded("x-gzip", gzip.compress(FILE[:9]) + gzip.compress(FILE[9:]))],
    "deflate": [coded("deflate", zlib.compress(FILE))],
    "two codings": [coded("deflate, gzip", gzip.compress(zlib.compress(FILE)))],
    "no real coding": [coded("identity, aws-chunked", FILE)],
    **{str(status): [reply(status), OK] for status in (304, 408, 421)},
    **{str(status): [reply(status, b"", {"Retry-After": 1}), OK] for status in (429, 503)},
}


@pytest.mark.parametrize("case", LAWFUL)
def test_every_lawful_reply_gives_the_file(serving, case):
    assert serving(*LAWFUL[case]).get("/a/file", len(FILE) + 1) == FILE


@pytest.mark.parametrize(
    ("answer", "problem", "requests"),
    [
        (reply(202), "status 202", 1),
        (reply(204), "status 204", 1),
        (reply(304), "status 304", 2),
        (reply(302), "status 302", 1),
        (reply(302, b"", {"Location": "/again"}), "status 302", 9),
        (reply(302, b"", {"Location": "file:///a"}), "no valid address", 1),
        (reply(302, b"", {"Location": "http://["}), "no valid address", 1),
        (reply(429, b"", {"Retry-After": "soon"}), "status 429", 1),
        (reply(429, b"", {"Retry-After": 8}), "status 429", 3),
        (coded("br", b"x"), "coded as br", 1),
        (coded("gzip, gzip, gzip", b"x"), "coded as gzip, gzip, gzip", 1),
        (coded("gzip", b"plain"), "cannot be unpacked", 1),
        (coded("gzip", gzip.compress(b"file")[:-1]), "cut short", 1),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_any_other_is_a_failure_and_no_alarm(serving, seen, answer, problem, requests):
    with pytest.raises(Unavailable, match=problem):
        serving(answer).get("/file", 100)
    assert len(seen) == requests


def test_a_confused_cache_is_told_to_ask_the_origin(serving, seen):
    serving(reply(304), OK).get("/file", 1)
    assert ["no-cache" in each.headers["Cache-Control"] for each in seen] == [False, True]


def test_a_simulated_vehicle_goes_nowhere_else(serving, seen):
    with pytest.raises(Unavailable, match="status 302"):
        serving(*LAWFUL["302"], detours=False).get("/file", 1)
    assert len(seen) == 1


def test_a_range_follows_a_redirect_to_another_server(serving, seen):
    serving(reply(206, FILE[5:], {"Content-Range": "Bytes 005-699999/*"}))
    server = serving(reply(302, b"", {"Location": f"{serving.url}/object?sig=a%2Fb"}))
    with server.download("/file", 5, SpeedFloor(lambda: 0)) as part:
        assert (part.start, b"".join(part.chunks)) == (5, FILE[5:])
    assert (seen[1].path, seen[1].headers["Range"]) == ("/object?sig=a%2Fb", "bytes=5-")


@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Range": "bytes 5-9/10", "Content-Encoding": "gzip"},
        {"Content-Range": "bytes 6-9/10"},
        {"Content-Type": "multipart/byteranges; boundary=b"},
    ],
)
def test_a_range_that_cannot_be_joined_gives_way_to_the_whole(serving, seen, headers):
    server = serving(reply(206, b"part", headers), OK)
    with server.download("/file", 5, SpeedFloor(lambda: 0)) as part:
        assert (part.start, b"".join(part.chunks)) == (None, FILE)
    assert [each.headers["Range"] for each in seen] == ["bytes=5-", None]


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirected_post_keeps_its_body_except_after_303(serving, seen, status):
    server = serving(reply(status, b"", {"Location": "/there"}), reply(200, b"ok"))
    assert server.post(ROUTES.time, b"{}") == b"ok"
    assert (seen[1].command, seen[1].body) == (("GET", b"") if status == 303 else ("POST", b"{}"))


def test_a_token_goes_to_no_other_host_in_the_clear(serving, seen):
    serving(OK)
    elsewhere = serving.url.replace("127.0.0.1", "localhost")
    with pytest.raises(Unavailable, match="without TLS"):
        serving(reply(307, b"", {"Location": elsewhere})).post(ROUTES.enrolment, b"token")
    assert len(seen) == 1


def test_a_manifest_is_repeated_only_if_it_surely_did_not_count(serving):
    now = {"Retry-After": 0}
    assert serving(reply(429, b"", now), reply(204)).post(ROUTES.manifest, b"{}") == b""
    with pytest.raises(Refused, match="503"):
        serving(reply(503, b"", now), reply(204)).post(ROUTES.manifest, b"{}")


@pytest.mark.parametrize(
    ("headers", "paused", "left"),
    [
        ({"Retry-After": 20}, [20], 20),
        ({"Retry-After": 21}, [], 21),
        ({"Retry-After": "Sun, 06 Nov 1994 08:59:37 GMT"} | DATE, [], 600),
        ({"Retry-After": "Sunday, 06-Nov-94 08:59:37 GMT"} | DATE, [], 600),
        ({"Retry-After": "Sun Nov  6 08:49:52 1994"} | DATE, [15], 15),
        ({"Retry-After": "Sun, 06 Nov 2094 08:59:37 GMT"}, [], 0),
    ],
)
def test_a_short_wait_is_sat_out_and_a_long_one_passed_on(serving, pauses, headers, paused, left):
    server = serving(reply(503, b"", headers))
    with pytest.raises(Unavailable, match="503"):
        server.get("/file", 1)
    assert (pauses, server.transport.retry_after) == (paused, left)


def test_a_refusal_may_be_coded_and_is_told_in_words(serving):
    grounds = gzip.compress(b'{"error": "counter 1 was used", "rejection": "replayed"}')
    with pytest.raises(Refused, match=r"manifest: counter 1 was used$"):
        serving(coded("gzip", grounds, 422)).post(ROUTES.manifest, b"{}")


def test_limits_count_what_is_unpacked(serving):
    bomb = gzip.compress(bytes(4 * CHUNK_SIZE))
    assert max(map(len, decoded("/file", iter([bomb]), ["gzip"]))) == CHUNK_SIZE
    with rejected("too-large", "past 2,000 bytes"):
        serving(coded("gzip", bomb)).post(ROUTES.time, b"{}", 2000)


def test_what_unpacks_to_nothing_is_too_large_or_too_slow():
    def nothing(blocks):
        return decoded("/file", iter([GZIP_HEAD, *[EMPTY_BLOCK * blocks] * 100]), ["gzip"])

    with rejected("too-large", "unpack to only 0"):
        list(nothing(1000))
    with rejected("too-slow"):
        list(SpeedFloor(itertools.count().__next__).watch("/file", nothing(1)))
