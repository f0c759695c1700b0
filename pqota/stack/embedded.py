"""The embedded deployment of one run: each service a child process on a free loopback port."""

import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from ota_core.errors import Unavailable
from ota_service.client.service import ServiceClient
from ota_service.server.serve import listen
from pqota.stack.processes import (
    START_SECONDS,
    Child,
    Launcher,
    blaming_the_dead,
    check_alive,
    loopback_url,
)
from pqota.stack.services import SERVICE_NAMES, Stack

_UPSTREAMS = {"edge": "repository", "attacker": "edge", "vehicles": "attacker"}


@contextmanager
def embedded_stack(environment: Mapping[str, str], replicas: int = 1) -> Iterator[Stack]:
    """However the block ends, no process and no file is left.

    `replicas` processes of the repository share its port.
    """
    with ExitStack() as cleanup:
        keep = cleanup.enter_context
        folder = Path(keep(tempfile.TemporaryDirectory(prefix="pqota-")))
        # Bound here and inherited, so that no port can be taken between choosing and using it.
        listeners = {name: keep(listen("127.0.0.1", 0)) for name in SERVICE_NAMES}
        urls = {name: loopback_url(listener) for name, listener in listeners.items()}
        tokens = {name: secrets.token_urlsafe(32) for name in SERVICE_NAMES}
        launcher = Launcher(folder, folder, environment, urls, tokens, _UPSTREAMS)
        spares = [keep(listeners["repository"].dup()) for _ in range(replicas - 1)]
        children = [keep(launcher.running(*item, SIMULATION="1")) for item in listeners.items()]
        clients = [keep(closing(ServiceClient(name, urls[name], tokens[name]))) for name in urls]
        stack = Stack("embedded", *clients)
        with blaming_the_dead(children, clients):
            if spares:
                _await_health(stack.repository, children)
            stack.check_health(START_SECONDS)
            for listener in spares:  # only now: the first has made the database
                children.append(keep(launcher.running("repository", listener, SIMULATION="1")))
            yield stack


def _await_health(client: ServiceClient, children: Sequence[Child]) -> None:
    """While we hold a copy of its port, a dead service refuses no connection."""
    for _ in range(START_SECONDS):
        check_alive(children)
        with suppress(Unavailable):
            client.check_health(timeout=1)
            return
    client.check_health()
