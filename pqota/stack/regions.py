"""The edges, attackers and vehicle hosts of one run. Those that the stack lacks are started."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field

from ota_service.client.api import Channel
from ota_service.client.service import ServiceClient
from pqota.stack.processes import START_SECONDS, lone_service
from pqota.stack.services import Stack

_VEHICLES_WORTH_A_PROCESS = 50  # fewer are done before another has started


@dataclass(frozen=True)
class Cluster:
    cores: int
    hosts: Callable[[Sequence[str]], AbstractContextManager[Sequence[Channel]]]
    """Starts a host for each upstream's URL."""
    listen: str | None = None  # our address as its nodes see it


@dataclass(frozen=True)
class Sharding:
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
    hosts: list[Channel]


@contextmanager
def regions(
    stack: Stack, sizes: Mapping[str | None, int], sharding: Sharding
) -> Iterator[dict[str | None, Region]]:
    """`sizes` counts the vehicles behind each edge. The one named None is the stack's own."""
    total, cluster = sum(sizes.values()), sharding.cluster
    listen = cluster.listen if cluster else None
    with ExitStack() as cleanup:
        started: list[Channel] = []

        def start(name: str, upstream: ServiceClient, address: str | None = None) -> ServiceClient:
            service = lone_service(name, upstream.url, sharding.environment, address)
            started.append(client := cleanup.enter_context(service))
            return client

        found, wanted = {}, []
        for name, size in sizes.items():
            edge = start("edge", stack.repository) if name else stack.edge
            attacker = start("attacker", edge, listen) if name or listen else stack.attacker
            hosts: list[Channel] = [] if name or cluster else [stack.vehicles]
            found[name] = region = Region(edge, attacker, hosts)
            wanted += [region] * (math.ceil(sharding.hosts_for(total) * size / total) - len(hosts))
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


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)  # Linux alone has it
    return len(affinity(0)) if affinity else os.cpu_count() or 1
