"""What an operator's client repeats, and when it takes a proxy."""

from contextlib import closing

import pytest

from ota_core.errors import Unavailable
from ota_service.client.service import ServiceClient
from support.proxy import proxying
from support.scripted import closing_on_reuse

READS = {
    "send": lambda client: client.send("GET", "/a"),
    "download": lambda client: list(client.download("/a")),
    "health": lambda client: client.check_health(),
}
WRITES = {
    "POST": lambda client: client.send("POST", "/a"),
    "PUT": lambda client: client.send("PUT", "/a"),
    "DELETE": lambda client: client.send("DELETE", "/a"),
    "upload": lambda client: client.upload("/a", iter([b"image"])),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_read_survives_a_connection_that_closes_under_it(read):
    with closing_on_reuse() as (url, received), closing(ServiceClient("signer", url)) as client:
        assert read(client) == read(client)
    assert len(received) == 3


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_nothing_is_done_twice(write):
    with closing_on_reuse() as (url, received), closing(ServiceClient("signer", url)) as client:
        assert write(client) == b"ok"
        with pytest.raises(Unavailable, match=r"the signer did not answer \(it closed"):
            write(client)
    assert len(received) == 2


@pytest.mark.parametrize("options", [{}, {"through_proxy": True}])
def test_a_proxy_is_taken_only_when_asked_for(options, monkeypatch):
    with closing_on_reuse() as (url, _), proxying() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        with closing(ServiceClient("signer", url, **options)) as client:
            assert client.send("GET", "/a") == b"ok"
    assert proxy.requests == ([("GET", f"{url}/a")] if options else [])
