"""`python -m oem_signer`."""

from fastapi import FastAPI

from oem_signer.app import create_app
from oem_signer.repository import RepositoryLink
from oem_signer.signer import Signer
from oem_signer.vault import Vault
from ota_core.io.clock import wall_clock
from ota_service.client.service import ServiceClient
from ota_service.server.serve import run_service
from ota_service.server.settings import Settings


def build_app(settings: Settings) -> FastAPI:
    repository = ServiceClient(
        "repository",
        settings.require("REPOSITORY_URL"),
        settings.require_secret("REPOSITORY_TOKEN"),
    )
    signer = Signer(Vault(settings.data_dir() / "programs"), RepositoryLink(repository), wall_clock)
    return create_app(signer, settings.own_token(), simulation=settings.flag("SIMULATION"))


if __name__ == "__main__":
    run_service("signer", 8401, build_app)
