"""A relay's handler as a vehicle's `Transport`, with no HTTP between."""

from contextlib import contextmanager
from types import SimpleNamespace

from ota_service.proxy.traffic import VehicleRequest
from vehicle_client.ports import Response


def through(handle, vehicle):
    @contextmanager
    def request(path, body=None, offset=0):
        reply = handle(VehicleRequest.parse("POST" if body else "GET", path, vehicle, body or b""))
        yield Response(reply.status, reply.headers, iter(reply.chunks))

    return SimpleNamespace(request=request)
