"""A connection to each service of a stack."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from ota_service.client.service import ServiceClient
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
    def from_settings(cls, settings: Settings) -> Self:
        """A stack that is already running, such as Compose's."""
        return cls("external", *(external_client(settings, name) for name in SERVICE_NAMES))

    def __iter__(self) -> Iterator[ServiceClient]:
        return iter((self.signer, self.repository, self.edge, self.attacker, self.vehicles))

    def check_health(self, timeout: float = 5) -> None:
        for client in self:
            client.check_health(timeout)

    def close(self) -> None:
        for client in self:
            client.close()


SERVICE_NAMES = ("signer", "repository", "edge", "attacker", "vehicles")


def names_a_stack(settings: Settings) -> bool:
    return any(settings.get(f"{name.upper()}_URL") for name in SERVICE_NAMES)


def external_client(settings: Settings, name: str) -> ServiceClient:
    token = None if name == "edge" else settings.require_secret(f"{name.upper()}_TOKEN")
    return ServiceClient(name, settings.require(f"{name.upper()}_URL"), token)
