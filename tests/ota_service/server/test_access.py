"""Who is let in, decided from a request's head alone."""

import base64

import pytest

from ota_service.server.access import Access

PASSWORD = base64.b64encode(b"anyone:token").decode()


def head(method, **headers):
    listed = [(name.encode(), value.encode()) for name, value in headers.items()]
    return {"method": method, "path": "/v1/programs", "headers": listed}


@pytest.mark.parametrize(
    ("method", "authorization", "is_admitted"),
    [
        ("POST", "Bearer token", True),
        ("POST", "Bearer toke", False),
        ("GET", f"Basic {PASSWORD}", True),
        ("POST", f"Basic {PASSWORD}", False),
        ("GET", f"Digest {PASSWORD}", False),
        ("GET", "Bearer ", False),
    ],
)
def test_a_password_only_reads_and_no_token_admits_nobody(method, authorization, is_admitted):
    request = head(method, authorization=authorization)
    assert Access("token", ()).admits(request) is is_admitted
    assert not Access("", ()).admits(request)


@pytest.mark.parametrize(
    ("token", "method", "accept", "scheme"),
    [
        ("token", "GET", "text/html", "Basic"),
        (None, "GET", "text/html", "Bearer"),
        ("token", "POST", "text/html", "Bearer"),
        ("token", "GET", "application/json", "Bearer"),
    ],
)
def test_a_browser_is_asked_for_a_password_only_where_one_would_do(token, method, accept, scheme):
    assert Access(token, ()).challenge(head(method, accept=accept)).split()[0] == scheme
