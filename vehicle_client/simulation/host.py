"""Builds and drives the simulated vehicles of each program."""

import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ota_core.uptane.layout import Routes
from ota_service.errors import Conflict, NotFound
from vehicle_client.ports import Stopwatch, Transport
from vehicle_client.simulation.api import FactoryOrder, Fault, Identities, PollOrder, Polls, Running
from vehicle_client.simulation.hardware import Conditions, PooledSlots
from vehicle_client.simulation.vehicle import SimulatedVehicle

_SIMULTANEOUS_POLLS = 4


class VehicleHost:
    def __init__(
        self, folder: Path, transport_for: Callable[[str], Transport], stopwatch: Stopwatch
    ) -> None:
        self._folder = folder
        self._transport_for = transport_for
        self._stopwatch = stopwatch
        self._fleets: dict[str, dict[str, SimulatedVehicle]] = {}
        shutil.rmtree(folder, ignore_errors=True)  # the vehicles that used it lived in memory

    def stock_image(self, program: str, chunks: Iterable[bytes]) -> None:
        """Give the factory an image that `build` may flash."""
        PooledSlots(self._pool(program), Conditions()).fill("a", chunks)

    def build(self, program: str, order: FactoryOrder) -> Identities:
        fleet = self._fleets.setdefault(program, {})
        if taken := fleet.keys() & {spec.id for spec in order.vehicles}:
            raise Conflict(f"there is already a vehicle {min(taken)!r}")
        built = {
            spec.id: SimulatedVehicle(
                Routes(program, spec.id),
                spec,
                order,
                self._pool(program),
                self._transport_for(spec.id),
                self._stopwatch,
            )
            for spec in order.vehicles
        }
        fleet.update(built)
        return Identities(
            public_keys={
                name: [key.public.to_pem() for key in ecu.agent.identity]
                for vehicle in built.values()
                for name, ecu in vehicle.ecus.items()
            }
        )

    def poll(self, program: str, order: PollOrder) -> Polls:
        vehicles = self._vehicles(program, order.vehicles)
        with ThreadPoolExecutor(_SIMULTANEOUS_POLLS) as workers:
            return Polls(polls=list(workers.map(SimulatedVehicle.poll, vehicles)))

    def inflict(self, program: str, fault: Fault) -> Running:
        """What the ECUs run afterwards: a fault may reboot one."""
        vehicles = self._vehicles(program, fault.vehicles)
        for vehicle in vehicles:
            vehicle.suffer(fault)
        return Running(ecus={name: ecu.running() for v in vehicles for name, ecu in v.ecus.items()})

    def scrap(self, program: str) -> None:
        self._fleets.pop(program, None)
        shutil.rmtree(self._folder / program, ignore_errors=True)

    def _vehicles(self, program: str, names: list[str]) -> list[SimulatedVehicle]:
        fleet = self._fleets.get(program, {})
        if unknown := set(names) - fleet.keys():
            raise NotFound(f"there is no simulated vehicle {min(unknown)!r}")
        return [fleet[name] for name in names]

    def _pool(self, program: str) -> Path:
        pool = self._folder / program
        pool.mkdir(parents=True, exist_ok=True)
        return pool
