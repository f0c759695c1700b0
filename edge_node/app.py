"""The edge's routes: the vehicles', and monitoring."""

from fastapi import FastAPI

from edge_node.cache import EdgeCache
from edge_node.metrics import CacheMetrics
from ota_service.proxy.relay import add_relay_route
from ota_service.server.app import new_app


def create_app(cache: EdgeCache) -> FastAPI:
    # No readiness check: without its origin or its disk, an edge still has something to give.
    app = new_app("pqota edge", token=None, unguarded_monitoring=True)
    app.registry.register(CacheMetrics(cache))
    app.router.on_shutdown.append(cache.aclose)
    add_relay_route(app, cache.handle)
    return app
