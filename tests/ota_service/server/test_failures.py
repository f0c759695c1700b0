"""A failure's place is for the operator, and not for whoever reaches the vehicles' routes."""

import errno

import pytest

from ota_core import Unavailable
from ota_service.server.app import new_app
from support.serving import http, serving


@pytest.mark.parametrize(
    ("error", "public"),
    [
        (OSError(errno.ENOSPC, "No space left on device", "/srv/ota/a"), "No space left on device"),
        (OSError("cannot open /srv/ota/a"), "a file or a connection failed"),
        (Unavailable("the disk is full (/srv/ota (old)/a: no room)"), "the disk is full"),
    ],
)
def test_only_the_operator_and_the_log_are_told_where(error, public, caplog):
    app = new_app("failing", "t")

    @app.get("/v1/{_rest:path}")
    def fail():
        raise error

    with serving(app) as url:
        reply = http("GET", f"{url}/v1/ota/line/image/metadata/timestamp.json")
        assert (reply.status, reply.json()["error"]) == (503, public)
        assert "/srv/ota" in str(caplog.records[-1].fields["reason"])
        reply = http("GET", f"{url}/v1/programs", headers={"Authorization": "Bearer t"})
        assert (reply.status, reply.json()["error"]) == (503, str(error))
