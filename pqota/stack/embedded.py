"""The embedded deployment of one run: each service a child process on a free loopback port."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from ota_core.errors import Unavailable
from ota_service.client.service import ServiceClient
from ota_service.server.serve import listen
from pqota.stack.processes import LOOPBACK, START_SECONDS, Launcher, temporary_services
from pqota.stack.services import Stack


@contextmanager
def embedded_stack(environment: Mapping[str, str], replicas: int = 1) -> Iterator[Stack]:
    """`replicas` processes of the repository share its port."""
    with temporary_services(environment) as launcher, ExitStack() as cleanup:
        start = partial(launcher.start, SIMULATION="1")
        shared = listen(LOOPBACK, 0)
        spares = [cleanup.enter_context(shared.dup()) for _ in range(replicas - 1)]
        repository = start("repository", shared)
        signer, *others = map(start, ("signer", "edge", "attacker", "vehicles"))
        if spares:
            _await_health(repository, launcher)
        launcher.await_health()
        for listener in spares:  # only now: the first has made the database
            launcher.spawn("repository", listener, SIMULATION="1")
        yield Stack("embedded", signer, repository, *others)


def _await_health(client: ServiceClient, launcher: Launcher) -> None:
    """While we hold a copy of its port, a dead service refuses no connection."""
    for _ in range(START_SECONDS):
        launcher.check_alive()
        with suppress(Unavailable):
            client.check_health(timeout=1)
            return
    client.check_health()
