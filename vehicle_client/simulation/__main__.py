"""`python -m vehicle_client.simulation`."""

import time

from fastapi import FastAPI

from ota_core.io.http import Connections
from ota_core.uptane.layout import VEHICLE_HEADER
from ota_service.server.serve import run_service
from ota_service.server.settings import Settings
from vehicle_client.simulation.app import create_app
from vehicle_client.simulation.host import VehicleHost
from vehicle_client.uplink.http_transport import HttpTransport, check_url


def build_app(settings: Settings) -> FastAPI:
    connections, url = Connections(), check_url(settings.require("UPSTREAM_URL"))
    host = VehicleHost(
        settings.data_dir() / "flash",
        lambda vehicle: HttpTransport(connections, url, {VEHICLE_HEADER: vehicle}),
        time.monotonic,
    )
    return create_app(host, settings.own_token())


if __name__ == "__main__":
    run_service("vehicles", 8405, build_app)
