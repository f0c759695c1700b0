"""The vehicle host's routes."""

from fastapi import APIRouter, FastAPI, Request

from ota_core.fields import Name
from ota_service.web import MAX_IMAGE_BYTES, body_chunks, new_app
from vehicle_client.simulation.api import FactoryOrder, Fault, Identities, PollOrder, Polls, Running
from vehicle_client.simulation.host import VehicleHost


def create_app(host: VehicleHost, token: str) -> FastAPI:
    routes = APIRouter(prefix="/v1/simulation/programs/{program}")

    @routes.put("/stock", status_code=204, max_body_size=MAX_IMAGE_BYTES)
    def stock_image(program: Name, request: Request) -> None:
        host.stock_image(program, body_chunks(request))

    @routes.post("/vehicles", status_code=201)
    def build(program: Name, order: FactoryOrder) -> Identities:
        return host.build(program, order)

    @routes.post("/polls")
    def poll(program: Name, order: PollOrder) -> Polls:
        return host.poll(program, order)

    @routes.post("/faults")
    def inflict(program: Name, fault: Fault) -> Running:
        return host.inflict(program, fault)

    @routes.delete("", status_code=204)
    def scrap(program: Name) -> None:
        host.scrap(program)

    app = new_app("pqota vehicles", token)
    app.include_router(routes)
    return app
