"""The embedded deployment that stays up: no simulation, and a port for real vehicles."""

import shutil
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import NoReturn

from ota_core.errors import InvalidInput, Unavailable
from ota_service.client.service import ServiceClient
from ota_service.messages.vehicle_port import Address, Announcement
from ota_service.server.serve import listen
from pqota.stack.folder import DataFolder
from pqota.stack.processes import (
    START_SECONDS,
    Child,
    Launcher,
    blaming_the_dead,
    check_alive,
    loopback_url,
)

_USUAL_PORT = 8443
_POLL_SECONDS = 0.1
_PRIVATE_SERVICES = ("signer", "repository", "edge", "attacker")
_UPSTREAMS = {"edge": "repository", "attacker": "edge", "vehicle-port": "attacker"}


@dataclass(frozen=True)
class StandingStack:
    listening: Address
    url: str
    previous_url: str | None
    children: Sequence[Child]

    def watch(self) -> NoReturn:
        """Raise when a service stops."""
        while True:
            check_alive(self.children)
            time.sleep(_POLL_SECONDS)


@contextmanager
def standing_stack(
    folder: DataFolder, address: Address, public: Address | None, environment: Mapping[str, str]
) -> Iterator[StandingStack]:
    """However the block ends, no process is left."""
    public = public_address(address, public)
    with ExitStack() as cleanup:
        keep = cleanup.enter_context
        keep(folder.owned())
        outer = keep(_vehicle_listener(address, folder))
        number = outer.getsockname()[1]
        listening = Address(address.host, number)
        previous_url = _announced_url(folder)
        folder.announcement.unlink(missing_ok=True)
        folder.spool.mkdir(mode=0o700, exist_ok=True)
        cleanup.callback(shutil.rmtree, folder.spool, ignore_errors=True)

        listeners = {name: keep(listen("127.0.0.1", 0)) for name in _PRIVATE_SERVICES}
        urls = {name: loopback_url(listener) for name, listener in listeners.items()}
        tokens = {name: folder.token(name) for name in ("signer", "repository", "attacker")}
        launcher = Launcher(folder.path, folder.spool, environment, urls, tokens, _UPSTREAMS)
        children = [keep(launcher.running(*item)) for item in listeners.items()]
        port = launcher.running(
            "vehicle-port",
            outer,
            LISTEN=str(listening),
            PUBLIC_NAME=str(public),
            ANNOUNCEMENT_FILE=str(folder.announcement),
        )
        children.append(keep(port))

        url = _await_start(folder, urls, children)
        folder.remember_port(number)
        keep(folder.offering(urls))
        yield StandingStack(listening, url, previous_url, children)


def public_address(listening: Address, given: Address | None) -> Address:
    if given and given.is_wildcard:
        raise InvalidInput(f"vehicles cannot connect to {given.host}; give another --public-name")
    return given or Address(socket.gethostname() if listening.is_wildcard else listening.host)


def _vehicle_listener(address: Address, folder: DataFolder) -> socket.socket:
    port = address.port or folder.last_port()
    if port is None and address.port is None:
        with suppress(Unavailable):  # no vehicle knows a port yet, so any other will do
            return listen(address.host, _USUAL_PORT)
    return listen(address.host, port or 0, setting="--listen")


def _await_start(folder: DataFolder, urls: Mapping[str, str], children: Sequence[Child]) -> str:
    with ExitStack() as cleanup:
        clients = [cleanup.enter_context(closing(ServiceClient(*item))) for item in urls.items()]
        with blaming_the_dead(children, clients):
            for client in clients:
                client.check_health(START_SECONDS)
    for _ in range(int(START_SECONDS / _POLL_SECONDS)):
        check_alive(children)
        if url := _announced_url(folder):
            return url
        time.sleep(_POLL_SECONDS)
    raise Unavailable(f"the vehicle port did not start; see {children[-1].log}")


def _announced_url(folder: DataFolder) -> str | None:
    try:
        return Announcement.model_validate_json(folder.announcement.read_bytes()).url
    except (FileNotFoundError, ValueError):
        return None
