"""The edge's routes: the vehicles' alone."""

from fastapi import FastAPI

from edge_node.cache import EdgeCache
from ota_service.relay import add_relay_route
from ota_service.web import new_app


def create_app(cache: EdgeCache) -> FastAPI:
    app = new_app("pqota edge", token=None)
    add_relay_route(app, cache.handle)
    return app
