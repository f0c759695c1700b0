"""One run's program, as the calls to the services that make and drive it."""

import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from attacker.api import AttackOrder, AttackStatus, Ceasefire
from cloud_repo.api import Assignment, Enrolment, NewEcu, NewVehicle, VehicleStatus
from oem_signer.api import ImageDetails, RootRotation
from ota_core.algorithms import Suite
from ota_core.errors import InvalidInput, Unavailable
from ota_core.keygen import simulation_key
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.layout import OFFLINE_ROLES, ONLINE_ROLES, KeyRole, Repository, Routes
from ota_core.uptane.messages import TimeAttestation, TimeRequest
from ota_core.uptane.targets import Target
from ota_service.programs import ClockOffset, NewSimulatedProgram, PemsByRole, Publication
from pqota.runner.fleet import Vehicle
from pqota.runner.images import Firmware
from pqota.scenario.schema import FaultSpec, Scenario
from pqota.stack.clients import Stack
from vehicle_client.simulation import api as host

_BATCH = 50
_Item = TypeVar("_Item")


class Program:
    def __init__(self, stack: Stack, scenario: Scenario, firmware: Firmware) -> None:
        self.id = f"run-{secrets.token_hex(8)}"  # fresh, so that runs can share a stack
        self.published: dict[str, Target] = {}
        self._stack = stack
        self._scenario = scenario
        self._firmware = firmware
        self._operator = f"/v1/programs/{self.id}"
        self._simulation = f"/v1/simulation/programs/{self.id}"
        self._roots: dict[Repository, str] = {}

    def create(self) -> None:
        keys = _new_keys(Suite.parse(self._scenario.signing))

        def with_keys(roles: frozenset[KeyRole]) -> NewSimulatedProgram:
            own = {role: keys[role] for role in roles}
            return NewSimulatedProgram(id=self.id, suite=self._scenario.signing, private_keys=own)

        path = "/v1/simulation/programs"
        self._stack.repository.send("POST", path, with_keys(ONLINE_ROLES))
        first = self._stack.signer.ask(Publication, "POST", path, with_keys(OFFLINE_ROLES))
        self._roots = {name: chain[0] for name, chain in first.roots.items()}

    def publish(self, name: str) -> Target:
        if name not in self.published:
            spec = self._scenario.images[name]
            details = ImageDetails(
                hardware_id=spec.hardware,
                release=spec.release,
                label=spec.label,
                digest=self._scenario.digest,
            )
            path = f"{self._operator}/images/{name}"
            reply = self._stack.signer.upload(path, self._firmware.chunks(name), details)
            target = Target.model_validate_json(reply)
            if target.image != self._firmware.images[name]:
                raise InvalidInput(f"the file of {name!r} changed during the run")
            self.published[name] = target
        return self.published[name]

    def stock_factory(self, name: str) -> None:
        self._stack.vehicles.upload(f"{self._simulation}/stock", self._firmware.chunks(name))

    def build_and_enrol(self, vehicles: Sequence[Vehicle]) -> None:
        order = host.FactoryOrder(
            suite=self._scenario.signing,
            roots=self._roots,
            time=self._director_time(),
            vehicles=[self._factory_spec(vehicle) for vehicle in vehicles],
            unhealthy_images=[
                self._firmware.images[name].sha256
                for name, spec in self._scenario.images.items()
                if not spec.healthy
            ],
        )
        path = f"{self._simulation}/vehicles"
        keys = self._stack.vehicles.ask(host.Identities, "POST", path, order).public_keys
        enrolment = Enrolment(vehicles=[_inventory_entry(vehicle, keys) for vehicle in vehicles])
        self._stack.repository.send("POST", f"{self._operator}/vehicles", enrolment)

    def assign(self, images: Sequence[str], vehicles: Sequence[Vehicle]) -> None:
        for batch in batches(vehicles):
            assignment = Assignment(images=list(images), vehicles=_ids(batch))
            self._stack.repository.send("POST", f"{self._operator}/assignments", assignment)

    def set_clock(self, seconds: int, *, renew: bool) -> None:
        for service in (self._stack.repository, self._stack.signer):
            service.send("PUT", f"{self._simulation}/clock", ClockOffset(seconds=seconds))
        if renew:
            self._stack.signer.send("POST", f"{self._operator}/renewal")

    def poll(self, vehicles: Sequence[Vehicle]) -> list[host.Poll]:
        order = host.PollOrder(vehicles=_ids(vehicles))
        return self._stack.vehicles.ask(
            host.Polls, "POST", f"{self._simulation}/polls", order
        ).polls

    def inflict(
        self, fault: FaultSpec, vehicles: Sequence[Vehicle]
    ) -> dict[str, host.RunningImage | None]:
        order = host.Fault(
            kind=fault.kind,
            vehicles=_ids(vehicles),
            hardware=fault.hardware,
            write=fault.write,
            percent=fault.at,
        )
        return self._stack.vehicles.ask(
            host.Running, "POST", f"{self._simulation}/faults", order
        ).ecus

    def rotate_roots(self) -> None:
        for repository in Repository:
            rotation = RootRotation(repository=repository)
            self._stack.signer.send("POST", f"{self._operator}/root-rotation", rotation)

    def give_attacker(self, image: str) -> None:
        self._stack.attacker.upload(f"{self._operator}/payloads", self._firmware.chunks(image))

    def start_attack(self, attack_id: str, order: AttackOrder) -> AttackStatus:
        path = f"{self._operator}/attacks/{attack_id}"
        return self._stack.attacker.ask(AttackStatus, "PUT", path, order)

    def attack_status(self, attack_id: str) -> AttackStatus:
        path = f"{self._operator}/attacks/{attack_id}"
        return self._stack.attacker.ask(AttackStatus, "GET", path)

    def stop_attacks(self, vehicles: Sequence[Vehicle]) -> None:
        ceasefire = Ceasefire(vehicles=_ids(vehicles))
        self._stack.attacker.send("POST", f"{self._operator}/ceasefire", ceasefire)

    def reported(self, vehicle: Vehicle) -> VehicleStatus:
        path = f"{self._operator}/vehicles/{vehicle.id}"
        return self._stack.repository.ask(VehicleStatus, "GET", path)

    def dismantle(self) -> None:
        """Free what the vehicle host and the attacker hold. The repository keeps its records."""
        with suppress(Unavailable):
            self._stack.vehicles.send("DELETE", self._simulation)
        with suppress(Unavailable):
            self._stack.attacker.send("DELETE", self._operator)

    def _director_time(self) -> datetime:
        request = TimeRequest(nonces=[secrets.token_hex(16)])
        reply = self._stack.repository.send("POST", Routes(self.id, "").time, request)
        return TimeAttestation.read_unverified(Envelope.parse(reply)).time

    def _factory_spec(self, vehicle: Vehicle) -> host.VehicleSpec:
        ecus = [
            host.EcuSpec(
                id=name,
                hardware=ecu.hardware,
                primary=ecu.primary,
                verification=ecu.verification,
                flashed=self._firmware.images[ecu.runs] if ecu.runs else None,
            )
            for name, ecu in vehicle.ecus.items()
        ]
        return host.VehicleSpec(id=vehicle.id, client=vehicle.group.client, ecus=ecus)


def batches(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))


def _ids(vehicles: Sequence[Vehicle]) -> list[str]:
    return [vehicle.id for vehicle in vehicles]


def _inventory_entry(vehicle: Vehicle, keys: dict[str, list[str]]) -> NewVehicle:
    ecus = [
        NewEcu(
            id=name,
            hardware=ecu.hardware,
            primary=ecu.primary,
            public_keys=keys[name],
            runs=ecu.runs,
        )
        for name, ecu in vehicle.ecus.items()
    ]
    return NewVehicle(id=vehicle.id, ecus=ecus)


def _new_keys(suite: Suite) -> PemsByRole:
    """Never from the seed: whoever reads a scenario must not be able to make its keys."""

    def keys_of(holder: int) -> list[str]:
        return [simulation_key(algorithm, holder).to_pem() for algorithm in suite.algorithms]

    with ThreadPoolExecutor(4) as workers:  # OpenSSL lets go of the GIL to search for primes
        return dict(zip(KeyRole, workers.map(keys_of, range(len(KeyRole))), strict=True))
