"""`python -m edge_node`."""

from fastapi import FastAPI

from edge_node.app import create_app
from edge_node.cache import EdgeCache
from ota_service.relay import Upstream
from ota_service.serve import run_service
from ota_service.settings import Settings


def build_app(settings: Settings) -> FastAPI:
    origin = Upstream("repository", settings.require("UPSTREAM_URL"))
    return create_app(EdgeCache(settings.data_dir() / "cache", origin))


if __name__ == "__main__":
    run_service("edge", 8403, build_app)
