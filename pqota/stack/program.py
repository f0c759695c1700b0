"""One run's program, as the calls to the signer and the repository that make and drive it."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Self

from cloud_repo.api import MAX_BATCH, Assignment, VehicleStatus
from oem_signer.api import ImageDetails, Rotation, SimulatedRotation
from ota_core.crypto.algorithms import Suite
from ota_core.errors import InvalidInput, Unavailable
from ota_core.package.layout import DigestMode
from ota_core.uptane.layout import OFFLINE_ROLES, ONLINE_ROLES, KeyRole, Repository
from ota_core.uptane.targets import Target
from ota_service.messages.programs import (
    ClockOffset,
    ImportedKeys,
    NewSimulatedProgram,
    PemsByRole,
    RotationReport,
    private_pems,
)
from pqota.clients.repository import RepositoryClient
from pqota.clients.signer import SignerClient
from pqota.scenario.model.fleet import ImageSpec
from pqota.stack.keyring import Keyring, Keys


def _fresh_id() -> str:
    return f"run-{secrets.token_hex(8)}"  # so that runs can share a stack


@dataclass
class SimulatedProgram:
    signer: SignerClient
    repository: RepositoryClient
    id: str = field(default_factory=_fresh_id)
    keys: Keyring = field(default_factory=Keyring)
    first_roots: dict[Repository, str] = field(default_factory=dict)

    def create(self, suite: str) -> None:
        self.keys.adopt(self.keys.make(list(KeyRole), Suite.parse(suite)))

        def with_keys(roles: frozenset[KeyRole]) -> NewSimulatedProgram:
            pems = _pems(self.keys.current, roles)
            return NewSimulatedProgram(id=self.id, suite=suite, private_keys=pems)

        self.repository.create_simulated_program(with_keys(ONLINE_ROLES))
        first = self.signer.create_simulated_program(with_keys(OFFLINE_ROLES))
        self.first_roots = {name: chain[0] for name, chain in first.roots.items()}

    def publish(
        self, name: str, spec: ImageSpec, digest: DigestMode | None, image: Iterable[bytes]
    ) -> Target:
        details = ImageDetails(
            hardware_id=spec.hardware,
            release=spec.release,
            label=spec.label,
            digest=digest,
            encrypted=spec.encrypted,
        )
        return self.signer.add_image(self.id, name, details, image)

    def assign(self, images: Sequence[str], vehicles: Sequence[str]) -> None:
        for start in range(0, len(vehicles), MAX_BATCH):
            batch = list(vehicles[start : start + MAX_BATCH])
            self.repository.assign(self.id, Assignment(images=list(images), vehicles=batch))

    def reported(self, vehicle: str) -> VehicleStatus:
        return self.repository.vehicle_status(self.id, vehicle)

    def set_clock(self, seconds: int, *, renew: bool) -> None:
        for service in (self.repository, self.signer):
            service.set_clock(self.id, ClockOffset(seconds=seconds))
        if renew:
            self.signer.renew(self.id)

    def rotate(self, rotation: Rotation) -> RotationReport:
        suite = Suite.parse(rotation.suite) if rotation.suite else None
        fresh = self.keys.make(rotation.roles, suite)
        online = ImportedKeys(private_keys=_pems(fresh, ONLINE_ROLES))
        self.repository.import_next_keys(self.id, online)
        order = SimulatedRotation(**dict(rotation), private_keys=_pems(fresh, OFFLINE_ROLES))
        report = self.signer.rotate_to_imported_keys(self.id, order)
        if report.published:
            self.keys.adopt(fresh)
        return report

    @contextmanager
    def twin(self) -> Iterator[Self]:
        """A throwaway copy. Nothing that is done to it reaches the original."""
        twin, services = replace(self, id=_fresh_id()), (self.repository, self.signer)
        try:
            for service in services:
                service.copy_program(self.id, twin.id)
            yield twin
        finally:
            for service in services:
                with suppress(Unavailable, InvalidInput):
                    service.delete_program(twin.id)


def _pems(keys: Keys, roles: frozenset[KeyRole]) -> PemsByRole:
    return private_pems({role: keys[role] for role in roles & keys.keys()})
