"""`python -m attacker`."""

from fastapi import FastAPI

from attacker.app import create_app
from attacker.recording.pruning import capture_limit
from attacker.registry import load_own_attacks
from attacker.service import Attacker
from ota_service.proxy.async_upstream import AsyncUpstream
from ota_service.proxy.upstream import Upstream
from ota_service.server.serve import run_service
from ota_service.server.settings import Settings


def build_app(settings: Settings) -> FastAPI:
    load_own_attacks(settings)
    url = settings.require("UPSTREAM_URL")
    folder = settings.data_dir() / "programs"
    attacker = Attacker(folder, Upstream("edge", url), capture_limit(settings))
    return create_app(attacker, AsyncUpstream("edge", url), settings.own_token())


if __name__ == "__main__":
    run_service("attacker", 8404, build_app)
