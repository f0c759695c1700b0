"""The attacker's application: it relays the vehicles' routes, and serves its own."""

from collections.abc import Awaitable

from fastapi import FastAPI

from attacker.routes import AttackerApi as Api
from attacker.service import Attacker
from ota_service.proxy.async_upstream import AsyncUpstream
from ota_service.proxy.relay import add_relay_route, on_threads
from ota_service.proxy.traffic import AsyncReply, VehicleRequest
from ota_service.server.app import new_app
from ota_service.server.binding import bind


def create_app(attacker: Attacker, bypass: AsyncUpstream, token: str) -> FastAPI:
    """`bypass` leads to the attacker's own upstream, for traffic that needs no thread."""
    meddle = on_threads(attacker.handle)

    def relay(request: VehicleRequest) -> Awaitable[AsyncReply]:
        return bypass.forward(request) if attacker.overlooks(request.program) else meddle(request)

    app = new_app("pqota attacker", token)
    app.router.on_shutdown.append(bypass.aclose)
    add_relay_route(app, relay)
    bind(app, Api.store_payload, attacker.store_payload)
    bind(app, Api.start, attacker.start)
    bind(app, Api.status, attacker.status)
    bind(app, Api.loot, attacker.loot)
    bind(app, Api.stop, lambda program, order: attacker.cease(program, order.vehicles))
    bind(app, Api.export_capture, attacker.export_capture)
    bind(app, Api.import_capture, attacker.import_capture)
    bind(app, Api.ignore, attacker.ignored.add)
    bind(app, Api.record_all, attacker.record_all)
    bind(app, Api.copy_program, attacker.copy)
    bind(app, Api.delete_program, attacker.forget)
    return app
