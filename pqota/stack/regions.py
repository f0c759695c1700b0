"""The edges, attackers and vehicle hosts of one run. Those that the stack lacks are started."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Protocol, TypeVar

from pydantic import BaseModel

from ota_core.errors import InvalidInput, Unavailable
from ota_service.client.service import ServiceClient
from ota_service.messages.vehicle_port import Address
from pqota.stack.clients import Stack
from pqota.stack.processes import START_SECONDS, lone_service

_Model = TypeVar("_Model", bound=BaseModel)
_VEHICLES_WORTH_A_PROCESS = 50  # fewer are done before another has started


class Host(Protocol):
    """A vehicle host, wherever it runs."""

    def check_health(self, timeout: float = 5) -> None: ...

    def send(self, method: str, path: str, message: BaseModel | None = None) -> bytes: ...

    def ask(
        self, reply: type[_Model], method: str, path: str, message: BaseModel | None = None
    ) -> _Model: ...

    def upload(self, path: str, chunks: Iterable[bytes]) -> bytes: ...


@dataclass(frozen=True)
class Cluster:
    cores: int
    hosts: Callable[[Sequence[str]], AbstractContextManager[Sequence[Host]]]
    """Starts a host for each upstream's URL."""
    listen: str | None = None  # our address as its nodes see it


@dataclass(frozen=True)
class Spread:
    """Where a run's vehicles are to run."""

    workers: int | None = None  # None for one on each core, if the fleet is large enough
    cluster: Cluster | None = None
    environment: Mapping[str, str] = field(default_factory=dict)

    def hosts_for(self, vehicles: int) -> int:
        cores = self.cluster.cores if self.cluster else usable_cores()
        wanted = self.workers or min(cores, vehicles // _VEHICLES_WORTH_A_PROCESS)
        return max(1, min(wanted, vehicles))


@dataclass(frozen=True)
class Region:
    """An edge, the attacker in front of it, and the hosts of the vehicles that use it."""

    edge: ServiceClient
    attacker: ServiceClient
    hosts: list[Host]


@contextmanager
def regions(
    stack: Stack, sizes: Mapping[str | None, int], spread: Spread
) -> Iterator[dict[str | None, Region]]:
    """`sizes` counts the vehicles behind each edge. The one named None is the stack's own."""
    total, cluster = sum(sizes.values()), spread.cluster
    listen = cluster.listen if cluster else None
    with ExitStack() as cleanup:
        started: list[Host] = []

        def start(name: str, upstream: ServiceClient, address: str | None = None) -> ServiceClient:
            service = lone_service(name, upstream.url, spread.environment, address)
            started.append(client := cleanup.enter_context(service))
            return client

        found, wanted = {}, []
        for name, size in sizes.items():
            edge = start("edge", stack.repository) if name else stack.edge
            attacker = start("attacker", edge, listen) if name or listen else stack.attacker
            hosts: list[Host] = [] if name or cluster else [stack.vehicles]
            found[name] = region = Region(edge, attacker, hosts)
            wanted += [region] * (math.ceil(spread.hosts_for(total) * size / total) - len(hosts))
        if cluster:
            for service in started:  # each node checks that it can reach its attacker
                service.check_health(START_SECONDS)
            more = cleanup.enter_context(cluster.hosts([each.attacker.url for each in wanted]))
        else:
            more = [start("vehicles", region.attacker) for region in wanted]
        for region, host in zip(wanted, more, strict=True):
            region.hosts.append(host)
        for service in started:
            service.check_health(START_SECONDS)
        yield found


def joined_cluster(
    address: str | None, listen: str | None
) -> AbstractContextManager[Cluster | None]:
    if address is None:
        if listen:
            raise InvalidInput("--listen goes with --ray")
        return nullcontext()
    if listen and Address(listen).is_wildcard:
        raise InvalidInput("--listen takes one address of this machine, which the nodes will call")
    if find_spec("ray") is None:
        raise Unavailable("--ray needs Ray: install pqota with its extra, as pip install '.[ray]'")
    from pqota.stack.ray_cluster import ray_cluster

    return ray_cluster(address, listen)


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)  # Linux alone has it
    return len(affinity(0)) if affinity else os.cpu_count() or 1
