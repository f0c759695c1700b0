"""The vehicle host's application."""

from fastapi import FastAPI

from ota_service.server.app import new_app
from ota_service.server.binding import bind
from vehicle_client.simulation.host import VehicleHost
from vehicle_client.simulation.routes import VehicleHostApi as Api


def create_app(host: VehicleHost, token: str) -> FastAPI:
    app = new_app("pqota vehicles", token)
    bind(app, Api.stock_image, host.stock_image)
    bind(app, Api.build, host.build)
    bind(app, Api.poll, host.poll)
    bind(app, Api.inflict, host.inflict)
    bind(app, Api.intrude, host.intrude)
    bind(app, Api.swap, host.swap)
    bind(app, Api.enrol, host.enrol)
    bind(app, Api.break_classical_keys, host.break_classical_keys)
    bind(app, Api.copy_program, host.copy)
    bind(app, Api.delete_program, host.scrap)
    return app
