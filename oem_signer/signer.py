"""Signing with the offline keys.

What is signed is saved before it is pushed, and every push carries all of it. So a version is
never published twice, and the next request finishes one that failed.
"""

import threading
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from tuf.api.metadata import Root

from oem_signer.api import (
    ImageDetails,
    Rotation,
    SimulatedRotation,
    SupplierDelegation,
)
from oem_signer.drafting import add_root, current_targets, list_targets, listed_targets
from oem_signer.forecast import Forecast
from oem_signer.packages import Packager
from oem_signer.repository import RepositoryLink
from oem_signer.vault import ProgramRecord, Vault
from ota_core.algorithms import Suite
from ota_core.clock import Clock
from ota_core.keygen import generate_keys
from ota_core.keys import PublicKey
from ota_core.uptane.identity import IdentityPolicy
from ota_core.uptane.issuing import is_due
from ota_core.uptane.layout import OFFLINE_ROLES, ONLINE_ROLES, KeyRole, Repository, Role
from ota_core.uptane.metadata import parse
from ota_core.uptane.targets import Target
from ota_service.errors import Conflict
from ota_service.programs import (
    NewProgram,
    NewSimulatedProgram,
    NextKeys,
    Publication,
    RotationReport,
    check_clock_change,
    keys_for,
    load_keys,
    private_pems,
    require_simulated,
)


class Signer:
    def __init__(self, vault: Vault, repository: RepositoryLink, clock: Clock) -> None:
        self._vault = vault
        self._repository = repository
        self._clock = clock
        self._lock = threading.RLock()

    def create_program(self, program: NewProgram) -> Publication:
        """Sign both first Roots and an empty Image Targets, for a program the repository has."""
        online = self._repository.online_keys(program.id)
        if online.suite != program.suite:
            raise Conflict(f"the repository holds {online.suite} keys for {program.id!r}")
        record = ProgramRecord(
            id=program.id,
            simulated=isinstance(program, NewSimulatedProgram),
            private_keys=private_pems(keys_for(program, OFFLINE_ROLES)),
            online_public_keys=online.public_keys,
            publication=Publication(roots={}, image_targets=""),
        )
        for repository in Repository:
            add_root(record, repository, self._now(record))
        list_targets(record, self._now(record), [])
        with self._lock:
            if program.id in self._vault:
                raise Conflict(f"the signer already has a program {program.id!r}")
            self._save_and_push(record)
        return record.publication

    def sign_package(
        self, program: str, name: str, details: ImageDetails, image: Iterable[bytes]
    ) -> Target:
        """Sign an image into a package and upload it. Return the entry that would list it."""
        return self._packager(self._vault.load(program)).sign(name, details, image)

    def add_image(
        self, program: str, name: str, details: ImageDetails, image: Iterable[bytes]
    ) -> Target:
        """Sign an image into a package, upload it, and list it in Image Targets."""
        before = self._vault.load(program)
        target = self._packager(before).sign(name, details, image)
        with self._lock:
            record = self._vault.load(program)
            if len({tuple(r.private_keys[KeyRole.IMAGE_PACKAGE]) for r in (before, record)}) > 1:
                raise Conflict("the package keys were replaced meanwhile; publish it again")
            listed = {entry.image.name: entry for entry in listed_targets(record)}
            if (known := listed.get(name)) is None:
                list_targets(record, self._now(record), [*listed.values(), target])
            elif _content(known) != _content(target):
                raise Conflict(f"a different image is already published as {name!r}")
            self._save_and_push(record)
        return known or target

    def delegate(self, program: str, delegations: Sequence[SupplierDelegation]) -> None:
        """Replace the delegations of Image Targets."""
        with self._lock:
            record = self._vault.load(program)
            if record.delegations != list(delegations):
                record.delegations = list(delegations)
                list_targets(record, self._now(record), listed_targets(record))
            self._save_and_push(record)

    def rotate(self, program: str, rotation: Rotation) -> RotationReport:
        """Replace keys in new Roots, unless that would strand a vehicle without leave to."""
        with self._lock:
            old = self._vault.load(program)
            self._repository.publish(program, old.publication)  # finish any earlier rotation
            new, now = self._with_new_keys(old, rotation), self._now(old)
            old_keys = load_keys(old.private_keys)
            for repository in rotation.repositories:
                add_root(new, repository, now, old_keys[KeyRole.of(repository, Role.ROOT)])
            relists = {KeyRole.IMAGE_TARGETS, KeyRole.IMAGE_PACKAGE} & set(rotation.roles)
            if relists:
                list_targets(new, now, listed_targets(old))
            forecast = Forecast(new.publication, now)
            stranded = list(forecast.strandings(self._repository.ecu_kinds(program)))
            if rotation.dry_run or (stranded and not rotation.strand):
                return RotationReport(published=False, would_strand=stranded)
            if KeyRole.IMAGE_PACKAGE in relists:
                packager, earlier = self._packager(new), _suite_of(old, KeyRole.IMAGE_PACKAGE)
                again = [packager.sign_again(target, earlier) for target in listed_targets(old)]
                list_targets(new, now, again)
            self._save_and_push(new)
            return RotationReport(published=True, would_strand=stranded)

    def renew(self, program: str) -> None:
        """Sign again each Root and Image Targets that is past half its life."""
        with self._lock:
            record = self._vault.load(program)
            now, targets = self._now(record), current_targets(record)
            for repository, chain in record.publication.roots.items():
                if is_due(Role.ROOT, parse(Root, chain[-1].encode()).signed.expires, now):
                    add_root(record, repository, now)
            if targets is None or is_due(Role.TARGETS, targets.expires, now):
                list_targets(record, now, listed_targets(record))
            self._save_and_push(record)

    def set_clock_offset(self, program: str, seconds: int) -> None:
        with self._lock:
            record = self._vault.load(program)
            check_clock_change(record.simulated, record.clock_offset_seconds, seconds)
            record.clock_offset_seconds = seconds
            self._vault.save(record)

    def copy_program(self, program: str, twin: str) -> None:
        with self._lock:
            record = self._vault.load(program)
            require_simulated(record.simulated, "be copied")
            if twin in self._vault:
                raise Conflict(f"the signer already has a program {twin!r}")
            self._vault.save(record.model_copy(update={"id": twin}))

    def delete_program(self, program: str) -> None:
        with self._lock:
            require_simulated(self._vault.load(program).simulated, "be deleted")
            self._vault.delete(program)

    def _with_new_keys(self, old: ProgramRecord, rotation: Rotation) -> ProgramRecord:
        new = old.model_copy(deep=True)
        suites = {role: rotation.suite or str(_suite_of(old, role)) for role in rotation.roles}
        offline = OFFLINE_ROLES & suites.keys()
        if isinstance(rotation, SimulatedRotation):
            require_simulated(old.simulated, "import keys")
            new.private_keys |= {role: rotation.private_keys[role] for role in offline}
        else:
            fresh = {role: generate_keys(Suite.parse(suites[role])) for role in offline}
            new.private_keys |= private_pems(fresh)
        if online := {role: suites[role] for role in ONLINE_ROLES & suites.keys()}:
            offered = self._repository.next_keys(old.id, NextKeys(suites=online))
            new.online_public_keys |= {role: offered.public_keys[role] for role in online}
        new.epoch += rotation.reset_floors
        if rotation.identities:
            version = len(old.publication.roots[Repository.DIRECTOR]) + 1
            kept = old.identity.suite if old.identity else _suite_of(old, KeyRole.DIRECTOR_ROOT)
            new.identity = IdentityPolicy(suite=rotation.suite or str(kept), since=version)
        return new

    def _packager(self, record: ProgramRecord) -> Packager:
        keys = load_keys(record.private_keys)[KeyRole.IMAGE_PACKAGE]
        return Packager(self._repository, record.id, keys)

    def _save_and_push(self, record: ProgramRecord) -> None:
        self._vault.save(record)
        self._repository.publish(record.id, record.publication)

    def _now(self, record: ProgramRecord) -> datetime:
        return self._clock() + timedelta(seconds=record.clock_offset_seconds)


def _suite_of(record: ProgramRecord, role: KeyRole) -> Suite:
    if role in OFFLINE_ROLES:
        return Suite.of(key.algorithm for key in load_keys(record.private_keys)[role])
    return Suite.of(PublicKey.from_pem(pem).algorithm for pem in record.online_public_keys[role])


def _content(target: Target) -> object:
    """All but the package's own hash and length, which change with each signing."""
    return target.model_dump(exclude={"length", "sha256"})
