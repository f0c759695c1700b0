"""Each limit on a reply, from both sides of it."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from tuf.api.metadata import MetaFile

from ota_core import Unavailable
from ota_core.uptane.layout import MetadataName, Role
from ota_core.uptane.metadata import SIZE_CAPS
from support.checks import rejected
from vehicle_client.metadata.trust_store import fetch_capped
from vehicle_client.ports import Response
from vehicle_client.uplink.requests import Server, SpeedFloor


def answering(status, body=b""):
    def request(path, sent=None, offset=0):
        return nullcontext(Response(status, {}, iter([body])))

    return Server(SimpleNamespace(request=request), lambda: 0)


def test_a_reply_may_fill_its_limit():
    assert answering(200, b"four").post("/time", b"", 4) == b"four"
    with rejected("too-large", "past 3 bytes"):
        answering(200, b"four").post("/time", b"", 3)


def test_the_speed_floor_is_512_bytes_a_second_after_half_a_minute():
    def after_32_seconds(length):
        return list(SpeedFloor(iter([0, 32]).__next__).watch("/file", iter([bytes(length)])))

    assert after_32_seconds(1024) == [bytes(1024)]
    with rejected("too-slow"):
        after_32_seconds(1023)


@pytest.mark.parametrize(
    ("status", "problem"), [(300, "300"), (416, "416"), (206, "not the range")]
)
def test_a_reply_that_is_not_the_file_is_a_failure(status, problem):
    download = answering(status).download("/file", 0, SpeedFloor(lambda: 0))
    with pytest.raises(Unavailable, match=problem), download:
        pass


def test_a_listed_length_does_not_lift_the_cap():
    cap = SIZE_CAPS[Role.SNAPSHOT]

    def fetch(length):
        return fetch_capped(
            lambda *_: bytes(length), MetadataName(Role.SNAPSHOT), MetaFile(1, length)
        )

    assert len(fetch(cap)) == cap
    with rejected("too-large"):
        fetch(cap + 1)
