"""The embedded deployment: each service a child process on a free loopback port."""

import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ota_core.errors import InvalidInput, Unavailable
from ota_service.client import ServiceClient
from ota_service.serve import listen
from pqota.stack.clients import SERVICE_NAMES, Stack

_MODULES = {
    "signer": "oem_signer",
    "repository": "cloud_repo",
    "edge": "edge_node",
    "attacker": "attacker",
    "vehicles": "vehicle_client.simulation",
}
_UPSTREAMS = {"edge": "repository", "attacker": "edge", "vehicles": "attacker"}
_START_SECONDS = 120


@dataclass(frozen=True)
class _Child:
    client: ServiceClient
    process: subprocess.Popen[bytes]
    log: Path

    def cause_of_death(self) -> Exception | None:
        try:
            self.client.check_health()
        except Unavailable:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(2)
        status, name = self.process.poll(), self.client.name
        if status is None:
            return None
        if status < 0:
            return Unavailable(f"the {name} service was killed by {signal.Signals(-status).name}")
        last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        message = f"the {name} service stopped: {last_words.removeprefix(f'{name}: ')}"
        return InvalidInput(message) if status == 2 else Unavailable(message)


@contextmanager
def embedded_stack(environment: Mapping[str, str]) -> Iterator[Stack]:
    """However the block ends, no process and no file is left."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pqota-")))
        children = _start(folder, environment, cleanup)
        stack = Stack("embedded", *(child.client for child in children))
        try:
            stack.check_health(_START_SECONDS)
            yield stack
        except Unavailable as symptom:
            causes = (child.cause_of_death() for child in children)
            if cause := next(filter(None, causes), None):
                raise cause from symptom
            raise


def _start(folder: Path, environment: Mapping[str, str], cleanup: ExitStack) -> list[_Child]:
    with ExitStack() as ours:
        # Bound here and inherited, so that no port can be taken between choosing and using it.
        listeners = {name: ours.enter_context(listen("127.0.0.1", 0)) for name in SERVICE_NAMES}
        urls = {name: f"http://127.0.0.1:{s.getsockname()[1]}" for name, s in listeners.items()}
        tokens = {name: secrets.token_urlsafe(32) for name in SERVICE_NAMES}
        children = []
        for name in SERVICE_NAMES:
            settings = _settings(name, environment, urls, tokens) | {"DATA_DIR": str(folder / name)}
            inherited = {key: v for key, v in environment.items() if not key.startswith("PQOTA_")}
            variables = inherited | {f"PQOTA_{key}": value for key, value in settings.items()}
            log = folder / f"{name}.log"
            process = _spawn(name, variables | {"TMPDIR": str(folder)}, listeners[name], log)
            cleanup.callback(_stop, process)
            client = cleanup.enter_context(closing(ServiceClient(name, urls[name], tokens[name])))
            children.append(_Child(client, process, log))
        return children


def _settings(
    name: str, environment: Mapping[str, str], urls: Mapping[str, str], tokens: Mapping[str, str]
) -> dict[str, str]:
    settings = {"TOKEN": tokens[name], "SIMULATION": "1"}
    if name in _UPSTREAMS:
        settings["UPSTREAM_URL"] = urls[_UPSTREAMS[name]]
    if name == "signer":
        settings |= {"REPOSITORY_URL": urls["repository"], "REPOSITORY_TOKEN": tokens["repository"]}
    if name == "repository":
        settings |= {
            key.removeprefix("PQOTA_"): value
            for key, value in environment.items()
            if key.startswith(("PQOTA_DATABASE_", "PQOTA_S3_"))
        }
    return settings


def _spawn(
    name: str, variables: Mapping[str, str], listener: socket.socket, log: Path
) -> subprocess.Popen[bytes]:
    descriptors = {"PQOTA_SOCKET_FD": str(listener.fileno()), "PQOTA_LIFELINE_FD": "0"}
    with log.open("wb") as output:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", _MODULES[name]],  # -P: never the user's own attacker.py
            env={**variables, **descriptors},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # Ctrl-C comes to us alone, and we stop the children
        )


def _stop(process: subprocess.Popen[bytes]) -> None:
    # Their folder is about to go, so there is nothing for them to finish.
    with process:
        process.kill()
