"""`python -m attacker`."""

from fastapi import FastAPI

from attacker.app import create_app
from attacker.registry import load_own_attacks
from attacker.service import Attacker
from ota_service.relay import Upstream
from ota_service.serve import run_service
from ota_service.settings import Settings


def build_app(settings: Settings) -> FastAPI:
    load_own_attacks(settings)
    upstream = Upstream("edge", settings.require("UPSTREAM_URL"))
    return create_app(Attacker(settings.data_dir() / "programs", upstream), settings.own_token())


if __name__ == "__main__":
    run_service("attacker", 8404, build_app)
