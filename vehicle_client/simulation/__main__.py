"""`python -m vehicle_client.simulation`."""

import time

from fastapi import FastAPI

from ota_service.client import pool_for
from ota_service.serve import run_service
from ota_service.settings import Settings
from vehicle_client.http_transport import HttpTransport
from vehicle_client.simulation.app import create_app
from vehicle_client.simulation.host import VehicleHost


def build_app(settings: Settings) -> FastAPI:
    connections = pool_for(settings.require("UPSTREAM_URL"), read_timeout=120)
    host = VehicleHost(
        settings.data_dir() / "flash",
        lambda vehicle: HttpTransport(connections, vehicle),
        time.monotonic,
    )
    return create_app(host, settings.own_token())


if __name__ == "__main__":
    run_service("vehicles", 8405, build_app)
