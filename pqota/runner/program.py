"""One run's program, as the calls to the signer and the repository that make and drive it."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self, TypeVar

from cloud_repo.api import Assignment, Recipients, Retirement, Revocation, VehicleStatus
from oem_signer.api import ImageDetails, Rotation, SimulatedRotation
from ota_core.crypto.algorithms import Suite
from ota_core.errors import InvalidInput, Unavailable
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.layout import OFFLINE_ROLES, ONLINE_ROLES, KeyRole, Repository, Routes
from ota_core.uptane.messages import TimeAttestation, TimeRequest
from ota_core.uptane.targets import Target
from ota_service.messages.programs import (
    ClockOffset,
    ImportedKeys,
    NewSimulatedProgram,
    PemsByRole,
    Publication,
    RotationReport,
    private_pems,
)
from pqota.results.models import EncryptedRelease
from pqota.runner.fleet import Vehicle
from pqota.runner.keys import Keyring, Keys
from pqota.runner.placement import Placement
from pqota.stack.clients import Stack
from vehicle_client.simulation.api import X25519Keys

_BATCH = 500
_Item = TypeVar("_Item")


def _fresh_id() -> str:
    return f"run-{secrets.token_hex(8)}"  # so that runs can share a stack


@dataclass
class SimulatedProgram:
    stack: Stack
    placement: Placement
    id: str = field(default_factory=_fresh_id)
    keys: Keyring = field(default_factory=Keyring)
    first_roots: dict[Repository, str] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return f"/v1/programs/{self.id}"

    @property
    def simulation_path(self) -> str:
        return f"/v1/simulation/programs/{self.id}"

    def create(self, suite: str) -> None:
        self.keys.adopt(self.keys.make(list(KeyRole), Suite.parse(suite)))

        def with_keys(roles: frozenset[KeyRole]) -> NewSimulatedProgram:
            pems = _pems(self.keys.current, roles)
            return NewSimulatedProgram(id=self.id, suite=suite, private_keys=pems)

        path = "/v1/simulation/programs"
        self.stack.repository.send("POST", path, with_keys(ONLINE_ROLES))
        first = self.stack.signer.ask(Publication, "POST", path, with_keys(OFFLINE_ROLES))
        self.first_roots = {name: chain[0] for name, chain in first.roots.items()}

    def publish(self, name: str, details: ImageDetails, chunks: Iterable[bytes]) -> Target:
        reply = self.stack.signer.upload(f"{self.path}/images/{name}", chunks, details)
        return Target.model_validate_json(reply)

    def assign(self, images: Sequence[str], vehicles: Sequence[Vehicle]) -> None:
        for batch in _batches([each for each in vehicles if not each.is_retired]):
            assignment = Assignment(images=list(images), vehicles=ids(batch))
            self.stack.repository.send("POST", f"{self.path}/assignments", assignment)

    def retire(self, vehicle: Vehicle) -> None:
        path = f"{self.path}/vehicles/{vehicle.id}/retirement"
        self.stack.repository.send("POST", path, Retirement())
        vehicle.is_retired = True

    def set_clock(self, seconds: int, *, renew: bool) -> None:
        for service in (self.stack.repository, self.stack.signer):
            service.send("PUT", f"{self.simulation_path}/clock", ClockOffset(seconds=seconds))
        if renew:
            self.stack.signer.send("POST", f"{self.path}/renewal")

    def rotate(self, rotation: Rotation) -> RotationReport:
        fresh = self.keys.make(
            rotation.roles, Suite.parse(rotation.suite) if rotation.suite else None
        )
        online = ImportedKeys(private_keys=_pems(fresh, ONLINE_ROLES))
        self.stack.repository.send("PUT", f"{self.simulation_path}/next-keys", online)
        order = SimulatedRotation(**dict(rotation), private_keys=_pems(fresh, OFFLINE_ROLES))
        path = f"{self.simulation_path}/rotation"
        report = self.stack.signer.ask(RotationReport, "POST", path, order)
        if report.published:
            self.keys.adopt(fresh)
        return report

    def revoke_classical_identities(self) -> RotationReport:
        path = f"{self.path}/identity-revocation"
        return self.stack.repository.ask(RotationReport, "POST", path, Revocation(strand=True))

    def reported(self, vehicle: Vehicle) -> VehicleStatus:
        path = f"{self.path}/vehicles/{vehicle.id}"
        return self.stack.repository.ask(VehicleStatus, "GET", path)

    def encrypted_releases(self) -> list[EncryptedRelease]:
        images = self.stack.repository.ask(Recipients, "GET", f"{self.path}/recipients").images
        return [
            EncryptedRelease(
                image=name,
                recipients={kem.value: count for kem, count in kems.items()},
                weakest=next(iter(kems)),
                resists_quantum_attacker=all(kem.resists_quantum_attacker for kem in kems),
            )
            for name, kems in sorted(images.items())
        ]

    def x25519_keys(self) -> dict[str, list[str]]:
        path = f"{self.simulation_path}/x25519-keys"
        found = (host.ask(X25519Keys, "GET", path).ecus for host in self.placement.hosts)
        return {ecu: keys for ecus in found for ecu, keys in ecus.items()}

    def time(self) -> datetime:
        request = TimeRequest(nonces=[secrets.token_hex(16)])
        reply = self.stack.repository.send("POST", Routes(self.id, "").time, request)
        return TimeAttestation.read_unverified(Envelope.parse(reply)).time

    @contextmanager
    def twin(self) -> Iterator[Self]:
        """A throwaway copy in every service. Nothing that is done to it reaches the original."""
        twin, stack = replace(self, id=_fresh_id()), self.stack
        try:
            for holder in (stack.repository, stack.signer, *self.placement.hosts):
                holder.send("PUT", f"{self.simulation_path}/copies/{twin.id}")
            for attacker in self.placement.attackers:
                attacker.send("PUT", f"{self.path}/copies/{twin.id}")
            yield twin
        finally:
            twin.dismantle()
            for service in (stack.repository, stack.signer):
                with suppress(Unavailable, InvalidInput):
                    service.send("DELETE", twin.simulation_path)

    def dismantle(self) -> None:
        """Free what vehicle hosts and attackers hold. The repository keeps its records."""
        for host in self.placement.hosts:
            with suppress(Unavailable):
                host.send("DELETE", self.simulation_path)
        for attacker in self.placement.attackers:
            with suppress(Unavailable):
                attacker.send("DELETE", self.path)


def _batches(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))


def ids(vehicles: Sequence[Vehicle]) -> list[str]:
    return [vehicle.id for vehicle in vehicles]


def _pems(keys: Keys, roles: frozenset[KeyRole]) -> PemsByRole:
    return private_pems({role: keys[role] for role in roles & keys.keys()})
