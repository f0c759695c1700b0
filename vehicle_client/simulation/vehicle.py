"""One simulated vehicle: the real agent, or a control, on simulated hardware."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ota_core.algorithms import Suite
from ota_core.errors import InvalidInput, Rejected, Unavailable
from ota_core.uptane.layout import Routes
from vehicle_client.cycle import CycleResult
from vehicle_client.ecu import Ecu
from vehicle_client.ports import Hardware, Stopwatch, Transport
from vehicle_client.primary import Primary
from vehicle_client.provisioning import identity_suite, provision
from vehicle_client.secondary import Secondary
from vehicle_client.simulation.api import (
    ClientKind,
    EcuSpec,
    FactoryOrder,
    Fault,
    FaultKind,
    Poll,
    RunningImage,
    VehicleSpec,
)
from vehicle_client.simulation.controls import ControlClient, open_signed_package, open_unprotected
from vehicle_client.simulation.hardware import (
    BootLoader,
    Conditions,
    MemoryStorage,
    PooledSlots,
    PowerCut,
    SimulatedDownloads,
)
from vehicle_client.simulation.tap import Tap
from vehicle_client.state import EcuConfig
from vehicle_client.uplink import Server, Uplink

_CONTROLS = {
    ClientKind.SIGNED_PACKAGE: open_signed_package,
    ClientKind.UNPROTECTED: open_unprotected,
}


class SimulatedEcu:
    """It is also the `Link` to itself."""

    def __init__(
        self, vehicle: str, spec: EcuSpec, order: FactoryOrder, pool: Path, conditions: Conditions
    ) -> None:
        self.spec = spec
        self.is_silent = False
        self.slots = PooledSlots(pool, conditions)
        self.boot_loader = BootLoader(self.slots, conditions, order.unhealthy_images)
        self.hardware = Hardware(
            MemoryStorage(conditions), MemoryStorage(conditions), self.slots, self.boot_loader
        )
        if spec.flashed:
            self.slots.flash("a", spec.flashed.sha256)
        identity = identity_suite(Suite.parse(order.suite))
        metadata = {name: {"root.json": root} for name, root in order.roots.items()}
        provision(self.hardware, metadata, order.time, identity, spec.flashed)
        self._config = EcuConfig(vehicle, spec.id, spec.hardware, spec.verification)
        self.agent = Ecu(self._config, self.hardware)

    def power_on(self) -> None:
        self.boot_loader.power_on()
        self.agent = Ecu(self._config, self.hardware)
        with suppress(Rejected):  # it is in the ECU's next report
            self.agent.slots.boot()

    def call(self, operation: str, body: Iterable[bytes]) -> bytes:
        if self.is_silent:
            raise Unavailable("no answer")
        return Secondary(self.agent).call(operation, body)

    def running(self) -> RunningImage | None:
        slot = self.boot_loader.running()
        if (sha256 := self.slots.sha256.get(slot)) is None:
            return None
        claimed = self.agent.state.slots.get(slot)
        return RunningImage(sha256=sha256, release=claimed.image.release if claimed else 0)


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
        if sum(ecu.primary for ecu in spec.ecus) != 1:
            raise InvalidInput("a vehicle has exactly one Primary")
        self._spec = spec
        self._conditions = Conditions()
        self.ecus = {
            ecu.id: SimulatedEcu(spec.id, ecu, order, pool, self._conditions) for ecu in spec.ecus
        }
        self._downloads = SimulatedDownloads(pool / f"downloads-{spec.id}", self._conditions)
        self._tap = Tap(transport)
        self._uplink = Uplink(routes, Server(self._tap, stopwatch))
        self._one_cycle = threading.Lock()

    def poll(self) -> Poll:
        with self._one_cycle:
            self._tap.reset()
            armed = self._armed_faults()
            try:
                cycle = self._client().update()
            except PowerCut:
                cycle = CycleResult(failure="the power was cut")
                self._conditions.writes_until_power_cut = None
                for ecu in self.ecus.values():
                    ecu.power_on()
            return Poll(
                vehicle=self._spec.id,
                cycle=cycle,
                traffic=self._tap.traffic,
                attacks_read=sorted(self._tap.attacks_read),
                faults_struck=sorted(armed - self._armed_faults()),
                running={name: ecu.running() for name, ecu in self.ecus.items()},
            )

    def suffer(self, fault: Fault) -> None:
        conditions = self._conditions
        chosen = [ecu for ecu in self.ecus.values() if ecu.spec.hardware == fault.hardware]
        match fault.kind:
            case FaultKind.POWER_CUT:
                conditions.writes_until_power_cut = fault.write
            case FaultKind.LINK_DROP:
                self._tap.drop_at_percent = fault.percent
            case FaultKind.DISK_FULL:
                conditions.disk_is_full = True
            case FaultKind.MOVING:
                conditions.is_moving = True
            case FaultKind.SILENCE:
                for ecu in chosen:
                    ecu.is_silent = True
            case FaultKind.BIT_FLIP:
                # Outside any cycle, so it takes none of the writes that a power cut counts.
                remaining, conditions.writes_until_power_cut = (
                    conditions.writes_until_power_cut,
                    None,
                )
                for ecu in chosen:
                    ecu.slots.flip_a_bit(ecu.boot_loader.running())
                    ecu.power_on()
                conditions.writes_until_power_cut = remaining
            case FaultKind.CLEAR:
                conditions.disk_is_full = conditions.is_moving = False
                for ecu in self.ecus.values():
                    ecu.is_silent = False

    def _armed_faults(self) -> set[FaultKind]:
        triggers = {
            FaultKind.POWER_CUT: self._conditions.writes_until_power_cut,
            FaultKind.LINK_DROP: self._tap.drop_at_percent,
        }
        return {kind for kind, trigger in triggers.items() if trigger is not None}

    def _client(self) -> Primary | ControlClient:
        primary = next(ecu for ecu in self.ecus.values() if ecu.spec.primary)
        if self._spec.client is not ClientKind.UPTANE:
            agents = [ecu.agent for ecu in self.ecus.values()]
            return ControlClient(primary.agent, agents, self._uplink, _CONTROLS[self._spec.client])
        links = {name: ecu for name, ecu in self.ecus.items() if ecu is not primary}
        return Primary(
            primary.agent, primary.hardware.storage, self._downloads, self._uplink, links
        )
