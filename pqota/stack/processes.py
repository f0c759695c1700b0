"""Services as child processes, which never outlive their parent."""

import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ota_core.errors import InvalidInput, Unavailable
from ota_service.client.service import ServiceClient
from ota_service.messages.vehicle_port import Address
from ota_service.server.serve import listen

START_SECONDS = 120
_MODULES = {
    "signer": "oem_signer",
    "repository": "cloud_repo",
    "edge": "edge_node",
    "vehicle-port": "edge_node.vehicle_port",
    "attacker": "attacker",
    "vehicles": "vehicle_client.simulation",
}
_USERS_SETTINGS = {
    "repository": ("PQOTA_DATABASE_", "PQOTA_S3_"),
    "edge": ("PQOTA_CACHE_",),
    "attacker": ("PQOTA_ATTACKS",),
}


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def cause_of_death(self) -> Exception | None:
        if (status := self.process.poll()) is None:
            return None
        service = f"the {self.name} service"
        if status < 0:
            return Unavailable(f"{service} was killed by {signal.Signals(-status).name}")
        last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        message = f"{service} stopped: {last_words.removeprefix(f'{self.name}: ')}"
        return InvalidInput(message) if status == 2 else Unavailable(message)


@dataclass(frozen=True)
class Launcher:
    """Each service gets a data folder and a log under `folder`, and only the settings it needs."""

    folder: Path
    spool: Path
    environment: Mapping[str, str]
    urls: Mapping[str, str]
    tokens: Mapping[str, str]
    upstreams: Mapping[str, str]  # whom each relay forwards to

    @contextmanager
    def running(self, name: str, listener: socket.socket, **extra: str) -> Iterator[Child]:
        settings = self._settings(name) | extra
        settings |= {"SOCKET_FD": str(listener.fileno()), "LIFELINE_FD": "0"}
        variables = {key: v for key, v in self.environment.items() if not key.startswith("PQOTA_")}
        variables |= {f"PQOTA_{key}": value for key, value in settings.items()}
        log = self.folder / f"{name}.log"
        with log.open("ab") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", _MODULES[name]],  # -P: never a user's attacker.py
                env=variables | {"TMPDIR": str(self.spool)},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # Ctrl-C comes to us alone, and we stop the children
            )
        with process:
            try:
                listener.close()  # so that a dead service refuses connections
                yield Child(name, process, log)
            finally:
                process.kill()  # every write is atomic, so there is nothing to finish

    def _settings(self, name: str) -> dict[str, str]:
        settings = {"DATA_DIR": str(self.folder / name)}
        if name in self.tokens:
            settings["TOKEN"] = self.tokens[name]
        if name in self.upstreams:
            settings["UPSTREAM_URL"] = self.urls[self.upstreams[name]]
        if name == "signer":
            settings["REPOSITORY_URL"] = self.urls["repository"]
            settings["REPOSITORY_TOKEN"] = self.tokens["repository"]
        passed_on = ("PQOTA_LOG_LEVEL", *_USERS_SETTINGS.get(name, ()))
        return settings | {
            key.removeprefix("PQOTA_"): value
            for key, value in self.environment.items()
            if key.startswith(passed_on)
        }


@contextmanager
def lone_service(
    name: str, upstream_url: str, environment: Mapping[str, str], address: str | None = None
) -> Iterator[ServiceClient]:
    """One more relay or vehicle host, which leaves nothing behind. It may not be ready yet."""
    with ExitStack() as cleanup:
        keep = cleanup.enter_context
        folder = Path(keep(tempfile.TemporaryDirectory(prefix="pqota-")))
        host, token = address or "127.0.0.1", secrets.token_urlsafe(32)
        listener = keep(listen(host, 0, "--listen"))
        url = f"http://{Address(host, listener.getsockname()[1])}"
        launcher = Launcher(folder, folder, environment, {}, {name: token}, {})
        child = keep(launcher.running(name, listener, UPSTREAM_URL=upstream_url))
        client = keep(closing(ServiceClient(name, url, token)))
        with blaming_the_dead([child], [client]):
            yield client


def loopback_url(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def check_alive(children: Iterable[Child]) -> None:
    if cause := next(filter(None, (child.cause_of_death() for child in children)), None):
        raise cause


@contextmanager
def blaming_the_dead(children: Sequence[Child], clients: Sequence[ServiceClient]) -> Iterator[None]:
    """When a request fails because a service has stopped, say why it stopped."""
    try:
        yield
    except Unavailable:
        processes = {child.name: child.process for child in children}
        for client in clients:
            try:
                client.check_health()
            except Unavailable:
                with suppress(subprocess.TimeoutExpired):
                    processes[client.name].wait(2)  # it may still be on its way out
        check_alive(children)
        raise
