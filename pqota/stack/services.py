"""A connection to each service of a stack."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from ota_core.errors import InvalidInput
from ota_service.client.service import ServiceClient
from ota_service.messages.routes import SIMULATED_PROGRAMS
from ota_service.server.settings import Settings


@dataclass(frozen=True)
class Stack:
    deployment: str
    signer: ServiceClient
    repository: ServiceClient
    edge: ServiceClient
    attacker: ServiceClient
    vehicles: ServiceClient

    @classmethod
    def from_settings(cls, settings: Settings) -> Self | None:
        """The running stack that they name for scenarios, if any. Compose has one apart."""
        for prefix in ("SIMULATION_", ""):
            if names_a_stack(settings, prefix):
                clients = (external_client(settings, name, prefix) for name in SERVICE_NAMES)
                return cls("external", *clients)
        return None

    def __iter__(self) -> Iterator[ServiceClient]:
        return iter((self.signer, self.repository, self.edge, self.attacker, self.vehicles))

    def check_health(self, timeout: float = 5) -> None:
        for client in self:
            client.check_health(timeout)

    def check_simulates(self) -> None:
        for client in (self.signer, self.repository):
            if SIMULATED_PROGRAMS not in json.loads(client.send("GET", "/openapi.json"))["paths"]:
                raise InvalidInput(
                    f"the {client.name} at {client.url} is for real vehicles, and cannot run "
                    "scenarios; name a stack started with PQOTA_SIMULATION=1, or unset PQOTA_*_URL"
                )

    def close(self) -> None:
        for client in self:
            client.close()


SERVICE_NAMES = ("signer", "repository", "edge", "attacker", "vehicles")


def names_a_stack(settings: Settings, prefix: str = "") -> bool:
    return any(settings.get(f"{prefix}{name.upper()}_URL") for name in SERVICE_NAMES)


def external_client(
    settings: Settings, name: str, prefix: str = "", *, through_proxy: bool = False
) -> ServiceClient:
    token = None if name == "edge" else settings.require_secret(f"{prefix}{name.upper()}_TOKEN")
    url = settings.require(f"{prefix}{name.upper()}_URL")
    return ServiceClient(name, url, token, through_proxy)
