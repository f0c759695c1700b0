"""Vehicle hosts on the nodes of a Ray cluster. Ray only starts them and carries their orders."""

import logging
import os
import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Any

import ray
from pydantic import BaseModel
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from ota_core.errors import InvalidInput, Unavailable
from ota_service.client.api import Channel
from ota_service.client.service import ServiceClient
from pqota.stack.processes import START_SECONDS, lone_service
from pqota.stack.regions import Cluster

_CONNECT_SECONDS = 5
_STOP_SECONDS = 10


@contextmanager
def ray_cluster(address: str, listen: str | None) -> Iterator[Cluster]:
    _check_reachable(address)
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise Unavailable(f"cannot join the Ray cluster at {address}: {_gist(error)}") from error
    try:
        if (cores := int(ray.cluster_resources().get("CPU", 0))) < 1:
            raise Unavailable(f"the Ray cluster at {address} has no CPUs")
        yield Cluster(cores, partial(_hosts, cores), listen)
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray would try a wrong address for minutes, and take `local` as an order to start one."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise InvalidInput(f"--ray takes the head's HOST:PORT, or 'auto', not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise Unavailable(f"no Ray cluster answers at {address} ({error})") from None


class _Shard:
    """The actor. Its host listens on the node's loopback, and ends with it."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()

    def start(self, upstream: str, wanted_version: str) -> None:
        node = socket.gethostname()
        if (found := version("pqota")) != wanted_version:
            raise Unavailable(f"the Ray node {node} has pqota {found}, not {wanted_version}")
        try:
            with closing(ServiceClient("attacker", upstream)) as attacker:
                attacker.check_health()
        except Unavailable as error:
            advice = "give --listen an address of this machine that the nodes can reach"
            raise Unavailable(f"on the Ray node {node}, {error}; {advice}") from None
        self._host = self._cleanup.enter_context(lone_service("vehicles", upstream, os.environ))
        self._host.check_health(START_SECONDS)

    def check_health(self, timeout: float) -> None:
        self._host.check_health(timeout)

    def send(self, method: str, path: str, message: BaseModel | None) -> bytes:
        return self._host.send(method, path, message)

    def upload(self, path: str, chunks: Sequence[Any]) -> bytes:
        return self._host.upload(path, map(ray.get, chunks))

    def stop(self) -> None:
        self._cleanup.close()


class _RemoteHost:
    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def check_health(self, timeout: float = 5) -> None:
        _result(self._actor.check_health.remote(timeout))

    def send(self, method: str, path: str, message: BaseModel | None = None) -> bytes:
        return bytes(_result(self._actor.send.remote(method, path, message)))

    def upload(self, path: str, chunks: Iterable[bytes]) -> bytes:
        return bytes(_result(self._actor.upload.remote(path, list(map(ray.put, chunks)))))

    def download(self, path: str) -> Iterable[bytes]:
        return [self.send("GET", path)]


@contextmanager
def _hosts(cores: int, upstreams: Sequence[str]) -> Iterator[Sequence[Channel]]:
    # Whole cores, or fractions of which a whole number fit on each.
    share = 1 / -(-len(upstreams) // cores)
    # A second thread, so that `stop` need not wait for a round of polls.
    options = {"num_cpus": share, "max_concurrency": 2, "scheduling_strategy": "SPREAD"}
    shard: Any = ray.remote(_Shard)
    actors = [shard.options(**options).remote() for _ in upstreams]
    try:
        starts = zip(actors, upstreams, strict=True)
        _result([actor.start.remote(url, version("pqota")) for actor, url in starts], START_SECONDS)
        yield [_RemoteHost(actor) for actor in actors]
    finally:
        with suppress(RayError):
            stops = [actor.stop.remote() for actor in actors]
            ray.wait(stops, num_returns=len(stops), timeout=_STOP_SECONDS)
        for actor in actors:
            ray.kill(actor)


def _result(reference: Any, timeout: float | None = None) -> Any:
    try:
        return ray.get(reference, timeout=timeout)
    except RayTaskError as error:
        if isinstance(error.cause, InvalidInput | Unavailable):
            raise error.cause from None
        raise Unavailable(f"a shard on Ray failed: {_gist(error)}") from error
    except GetTimeoutError:
        raise Unavailable(f"Ray found no free CPUs for the shards in {timeout} s") from None
    except RayError as error:
        raise Unavailable(f"a shard on Ray was lost: {_gist(error)}") from error


def _gist(error: Exception) -> str:
    """Ray's messages hold a whole traceback, which ends with the cause."""
    return str(error).strip().rpartition("\n")[2]
