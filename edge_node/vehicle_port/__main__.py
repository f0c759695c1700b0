"""`python -m edge_node.vehicle_port`."""

from pathlib import Path

from fastapi import FastAPI

from edge_node.vehicle_port.certificates import CertificateAuthority
from ota_core.errors import InvalidInput
from ota_core.io.files import write_atomically
from ota_service.messages.vehicle_port import Address, Announcement
from ota_service.proxy.async_upstream import AsyncUpstream
from ota_service.proxy.relay import add_relay_route
from ota_service.server.app import new_app
from ota_service.server.pacing import PORT_REQUESTS_PER_SECOND
from ota_service.server.serve import run_service
from ota_service.server.settings import Settings


def build_app(settings: Settings) -> FastAPI:
    if not (rate := settings.whole_number("REQUESTS_PER_SECOND", PORT_REQUESTS_PER_SECOND)):
        raise InvalidInput("PQOTA_REQUESTS_PER_SECOND must be at least 1")
    app = new_app("pqota vehicle port", token=None, requests_per_second=rate)
    upstream = AsyncUpstream("attacker", settings.require("UPSTREAM_URL"))
    app.router.on_shutdown.append(upstream.aclose)
    add_relay_route(app, upstream.forward)
    return app


def certify(settings: Settings) -> Path:
    """Issue the port's certificate, and say where the port is and whom to trust for it."""
    listening = Address.parse(settings.require("LISTEN"))
    named = Address.parse(settings.get("PUBLIC_NAME") or str(listening))
    public = Address(named.host, named.port or listening.port)
    if not public.port:
        raise InvalidInput("PQOTA_LISTEN must be HOST:PORT")
    if public.is_wildcard:
        raise InvalidInput(f"vehicles cannot connect to {public.host}: set PQOTA_PUBLIC_NAME")
    authority = CertificateAuthority(settings.data_dir())
    identity = authority.certify(public)
    announcement = Announcement(url=f"https://{public}", ca_certificate=authority.certificate_pem)
    destination = Path(settings.require("ANNOUNCEMENT_FILE"))
    write_atomically(destination, [announcement.model_dump_json().encode()])
    return identity


if __name__ == "__main__":
    run_service("vehicle-port", 8443, build_app, certify)
