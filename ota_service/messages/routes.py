"""The routes that every service has."""

HEALTH_PATH = "/healthz"
