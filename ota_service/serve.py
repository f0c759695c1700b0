"""Running a service as a process."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from ota_core.errors import InvalidInput, Unavailable
from ota_service.settings import Settings


def run_service(
    name: str,
    default_port: int,
    build_app: Callable[[Settings], FastAPI],
    certify: Callable[[Settings], Path] | None = None,
) -> None:
    """The whole of a service's `main`. Exits with 2 for bad settings and 3 if it cannot run.

    With `certify`, which returns a file of key and certificate, the service speaks HTTPS.
    """
    logging.basicConfig(level=logging.INFO, format=f"%(asctime)s {name} %(levelname)s %(message)s")
    logging.getLogger("alembic").setLevel(logging.WARNING)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    settings = Settings(os.environ)
    try:
        if lifeline := settings.get("LIFELINE_FD"):
            threading.Thread(target=_exit_with_parent, args=[int(lifeline)], daemon=True).start()
        listener = _listener(settings, default_port)
        server = new_server(build_app(settings), certify(settings) if certify else None)
    except (InvalidInput, Unavailable, OSError) as error:
        sys.stderr.write(f"{name}: {error}\n")
        sys.exit(2 if isinstance(error, InvalidInput) else 3)
    logging.info("listening on %s port %d", *listener.getsockname()[:2])
    try:
        server.run([listener])
    except KeyboardInterrupt:
        sys.exit(130)


def new_server(app: FastAPI, tls_identity: Path | None = None) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            log_config=None,
            log_level="warning",
            access_log=False,
            ws="none",
            ssl_certfile=tls_identity,
            # Closing an idle connection races with a peer that is about to reuse it.
            timeout_keep_alive=3600,
            timeout_graceful_shutdown=3,
        )
    )


def listen(host: str, port: int, setting: str = "PQOTA_BIND") -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Unavailable(
            f"cannot listen on {host} port {port}: {reason}; choose another with {setting}"
        ) from None
    # Accepted sockets inherit this. Without it each small reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _listener(settings: Settings, default_port: int) -> socket.socket:
    if inherited := settings.get("SOCKET_FD"):
        return socket.socket(fileno=int(inherited))
    address = settings.get("BIND") or f"127.0.0.1:{default_port}"
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise InvalidInput(f"PQOTA_BIND must be HOST:PORT, not {address!r}")
    return listen(host.strip("[]"), int(port))


def _exit_with_parent(pipe: int) -> None:
    # The pipe closes however the parent ends, `kill -9` included.
    while os.read(pipe, 1):
        pass
    os._exit(0)
