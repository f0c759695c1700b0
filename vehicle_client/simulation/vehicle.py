"""One simulated vehicle: the real agent, or a control, on simulated hardware."""

import threading
from pathlib import Path

from ota_core.algorithms import Suite
from ota_core.errors import InvalidInput
from ota_core.uptane.layout import Routes
from vehicle_client.ecu import Ecu
from vehicle_client.ports import Stopwatch, Transport
from vehicle_client.primary import Primary
from vehicle_client.provisioning import identity_suite, provision
from vehicle_client.secondary import Secondary
from vehicle_client.simulation.api import (
    ClientKind,
    EcuSpec,
    FactoryOrder,
    Poll,
    RunningImage,
    VehicleSpec,
)
from vehicle_client.simulation.controls import ControlClient, open_signed_package, open_unprotected
from vehicle_client.simulation.hardware import BootLoader, MemoryStorage, PooledImages
from vehicle_client.simulation.tap import Tap
from vehicle_client.slots import slot_file
from vehicle_client.state import EcuConfig
from vehicle_client.uplink import Uplink

_CONTROLS = {
    ClientKind.SIGNED_PACKAGE: open_signed_package,
    ClientKind.UNPROTECTED: open_unprotected,
}


class SimulatedEcu:
    def __init__(self, vehicle: str, spec: EcuSpec, order: FactoryOrder, pool: Path) -> None:
        self.storage = MemoryStorage()
        self.images = PooledImages(pool)
        self.boot_loader = BootLoader()
        if spec.flashed:
            self.images.flash(slot_file("a"), spec.flashed.sha256)
        self.public_keys = provision(
            self.storage,
            {name: root.encode() for name, root in order.roots.items()},
            order.time,
            identity_suite(Suite.parse(order.suite)),
            spec.flashed,
        )
        config = EcuConfig(vehicle, spec.id, spec.hardware, spec.verification)
        self.agent = Ecu(config, self.storage, self.images, self.boot_loader)

    def running(self) -> RunningImage | None:
        sha256 = self.images.sha256.get(slot_file(self.boot_loader.started))
        claimed = self.agent.slots.running
        if sha256 is None:
            return None
        return RunningImage(sha256=sha256, release=claimed.release if claimed else 0)


class SimulatedVehicle:
    def __init__(
        self,
        routes: Routes,
        spec: VehicleSpec,
        order: FactoryOrder,
        pool: Path,
        transport: Transport,
        stopwatch: Stopwatch,
    ) -> None:
        primaries = [ecu.id for ecu in spec.ecus if ecu.primary]
        if len(primaries) != 1:
            raise InvalidInput("a vehicle has exactly one Primary")
        self.id = spec.id
        self.ecus = {ecu.id: SimulatedEcu(spec.id, ecu, order, pool) for ecu in spec.ecus}
        self._tap = Tap(transport)
        self._one_cycle = threading.Lock()
        uplink = Uplink(routes, self._tap, stopwatch)
        primary = self.ecus[primaries[0]]
        agents = [ecu.agent for ecu in self.ecus.values()]
        self._client: Primary | ControlClient
        if spec.client is ClientKind.UPTANE:
            links = {ecu.config.id: Secondary(ecu) for ecu in agents if ecu is not primary.agent}
            self._client = Primary(primary.agent, uplink, primary.images, links)
        else:
            self._client = ControlClient(primary.agent, agents, uplink, _CONTROLS[spec.client])

    def poll(self) -> Poll:
        with self._one_cycle:
            self._tap.reset()
            cycle = self._client.update()
            return Poll(
                vehicle=self.id,
                cycle=cycle,
                traffic=self._tap.traffic,
                attacks_read=sorted(self._tap.attacks_read),
                running={name: ecu.running() for name, ecu in self.ecus.items()},
            )
