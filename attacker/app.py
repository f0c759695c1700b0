"""The attacker's routes: the vehicles', which it relays, and its own orders."""

from collections.abc import Awaitable

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import StreamingResponse

from attacker.api import AttackOrder, AttackStatus, StopOrder, StoppedAttacks
from attacker.service import Attacker
from ota_core.config.fields import Name
from ota_service.messages.limits import MAX_IMAGE_BYTES
from ota_service.proxy.relay import (
    AsyncReply,
    AsyncUpstream,
    VehicleRequest,
    add_async_relay_route,
    on_threads,
)
from ota_service.server.app import body_chunks, new_app


def create_app(attacker: Attacker, bypass: AsyncUpstream, token: str) -> FastAPI:
    """`bypass` leads to the attacker's own upstream, for traffic that needs no thread."""
    routes = APIRouter(prefix="/v1/programs/{program}")

    @routes.put("/payloads", status_code=204, max_body_size=MAX_IMAGE_BYTES)
    def store_payload(program: Name, request: Request) -> None:
        attacker.store_payload(program, body_chunks(request))

    @routes.put("/attacks/{attack}")
    def start(program: Name, attack: Name, order: AttackOrder) -> AttackStatus:
        return attacker.start(program, attack, order)

    @routes.get("/attacks/{attack}")
    def status(program: Name, attack: Name) -> AttackStatus:
        return attacker.status(program, attack)

    @routes.get("/loot/{vehicle}")
    def loot(program: Name, vehicle: Name) -> StreamingResponse:
        return StreamingResponse(attacker.loot(program, vehicle))

    @routes.post("/ceasefire")
    def cease(program: Name, ceasefire: StopOrder) -> StoppedAttacks:
        return attacker.cease(program, ceasefire.vehicles)

    @routes.get("/captures/{vehicle}")
    def export_capture(program: Name, vehicle: Name) -> StreamingResponse:
        chunks = attacker.export_capture(program, vehicle)
        return StreamingResponse(chunks, media_type="application/zip")

    @routes.put("/captures/{vehicle}", status_code=204, max_body_size=MAX_IMAGE_BYTES)
    def import_capture(program: Name, vehicle: Name, request: Request) -> None:
        attacker.import_capture(program, vehicle, body_chunks(request))

    @routes.put("/indifference", status_code=204)
    def ignore(program: Name) -> None:
        attacker.ignored.add(program)

    @routes.put("/copies/{twin}", status_code=204)
    def copy(program: Name, twin: Name) -> None:
        attacker.copy(program, twin)

    @routes.delete("", status_code=204)
    def forget(program: Name) -> None:
        attacker.forget(program)

    meddle = on_threads(attacker.handle)

    def relay(request: VehicleRequest) -> Awaitable[AsyncReply]:
        return bypass.forward(request) if request.program in attacker.ignored else meddle(request)

    app = new_app("pqota attacker", token)
    app.router.on_shutdown.append(bypass.aclose)
    add_async_relay_route(app, relay)
    app.include_router(routes)
    return app
