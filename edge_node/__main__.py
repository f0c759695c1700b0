"""`python -m edge_node`."""

from fastapi import FastAPI

from edge_node.app import create_app
from edge_node.cache import EdgeCache
from edge_node.store import Store
from ota_service.proxy.async_upstream import AsyncUpstream
from ota_service.server.serve import run_service
from ota_service.server.settings import Settings

_MIB = 1024**2


def build_app(settings: Settings) -> FastAPI:
    origin = AsyncUpstream("repository", settings.require("UPSTREAM_URL"))
    store = Store(
        settings.data_dir() / "cache",
        disk_limit=settings.whole_number("CACHE_DISK_MIB", 10 * 1024) * _MIB,
        memory_limit=settings.whole_number("CACHE_MEMORY_MIB", 64) * _MIB,
    )
    return create_app(EdgeCache(store, origin))


if __name__ == "__main__":
    run_service("edge", 8403, build_app)
