"""The vehicle host's routes."""

from fastapi import APIRouter, FastAPI, Request

from ota_core.config.fields import Name
from ota_service.messages.limits import MAX_IMAGE_BYTES
from ota_service.server.app import body_chunks, new_app
from vehicle_client.simulation.api import (
    FactoryOrder,
    Fault,
    Identities,
    Intrusions,
    PollOrder,
    Polls,
    RunningImages,
    Tokens,
    X25519Keys,
)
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
    def inflict(program: Name, fault: Fault) -> RunningImages:
        return host.inflict(program, fault)

    @routes.post("/intrusions", status_code=204)
    def intrude(program: Name, intrusions: Intrusions) -> None:
        host.intrude(program, intrusions)

    @routes.post("/swaps")
    def swap(program: Name, order: FactoryOrder) -> RunningImages:
        return host.swap(program, order)

    @routes.post("/enrolments", status_code=204)
    def enrol(program: Name, tokens: Tokens) -> None:
        host.enrol(program, tokens)

    @routes.get("/x25519-keys")
    def break_x25519(program: Name) -> X25519Keys:
        return host.break_x25519(program)

    @routes.put("/copies/{twin}", status_code=204)
    def copy(program: Name, twin: Name) -> None:
        host.copy(program, twin)

    @routes.delete("", status_code=204)
    def scrap(program: Name) -> None:
        host.scrap(program)

    app = new_app("pqota vehicles", token)
    app.include_router(routes)
    return app
