"""Which host each vehicle lives on, and asking all hosts at once."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle
from typing import TypeVar

from attacker.routes import AttackerApi
from pqota.fleet.vehicles import Vehicle
from pqota.stack.regions import Region
from vehicle_client.simulation.routes import VehicleHostApi

_Answer = TypeVar("_Answer")
_BATCH = 50


class Placement:
    def __init__(self, regions: Mapping[str | None, Region], fleet: Iterable[Vehicle]) -> None:
        self.regions = regions
        self.attackers = {name: AttackerApi(region.attacker) for name, region in regions.items()}
        hosts = {name: list(map(VehicleHostApi, region.hosts)) for name, region in regions.items()}
        self.hosts = [host for own in hosts.values() for host in own]
        # Dealt in turn, so that any group, and any run of neighbours, keeps every host busy.
        turns = {name: cycle(own) for name, own in hosts.items()}
        self._homes = {vehicle.id: next(turns[vehicle.group.edge]) for vehicle in fleet}

    def host_of(self, vehicle: Vehicle) -> VehicleHostApi:
        return self._homes[vehicle.id]

    def ask_hosts(
        self,
        vehicles: Sequence[Vehicle],
        ask: Callable[[VehicleHostApi, Sequence[Vehicle]], _Answer],
    ) -> Iterator[tuple[Sequence[Vehicle], _Answer]]:
        """Yield each batch with its answer. Hosts work side by side, and go on meanwhile."""
        queues: defaultdict[VehicleHostApi, list[Vehicle]] = defaultdict(list)
        for vehicle in vehicles:
            queues[self.host_of(vehicle)].append(vehicle)
        threads = {host: ThreadPoolExecutor(1) for host in queues}
        asked: deque[tuple[Sequence[Vehicle], Future[_Answer]]] = deque()
        try:
            for start in range(0, max(map(len, queues.values()), default=0), _BATCH):
                for host, queue in queues.items():
                    if batch := queue[start : start + _BATCH]:
                        asked.append((batch, threads[host].submit(ask, host, batch)))
            while asked:
                done, answer = asked.popleft()
                yield done, answer.result()
        finally:
            for thread in threads.values():
                thread.shutdown(wait=False, cancel_futures=True)
