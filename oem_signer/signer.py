"""Signing with the offline keys.

What is signed is saved before it is pushed, and every push carries all of it. So a version is
never published twice, and the next request finishes one that failed.
"""

import threading
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from tuf.api.metadata import Root

from oem_signer.api import (
    Endorsements,
    ImageDetails,
    KeyChange,
    Relisting,
    RootChange,
    Rotation,
    RotationOptions,
    SimulatedRotation,
    SupplierDelegation,
    SurvivingMetadata,
)
from oem_signer.ceremony import check_new_roots, endorsed, proposal_of
from oem_signer.drafting import add_root, current_targets, list_targets, listed_targets
from oem_signer.forecast import Forecast
from oem_signer.holders import Proposal
from oem_signer.packages import Packager
from oem_signer.recovery import caught_up, holders_of_lost_roots
from oem_signer.repository import RepositoryLink
from oem_signer.vault import ProgramRecord, Vault
from ota_core.crypto.algorithms import Suite
from ota_core.errors import InvalidInput
from ota_core.io.clock import Clock
from ota_core.keys.generation import generate_keys
from ota_core.keys.pairs import PublicKey
from ota_core.uptane.identity import IdentityPolicy
from ota_core.uptane.issuing import is_due
from ota_core.uptane.layout import OFFLINE_ROLES, ONLINE_ROLES, KeyRole, Repository, Role
from ota_core.uptane.metadata import parse
from ota_core.uptane.targets import Target
from ota_service.messages.errors import Conflict, NotFound
from ota_service.messages.programs import (
    NewProgram,
    NewSimulatedProgram,
    NextKeys,
    PemsByRole,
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

    def delegations(self, program: str) -> list[SupplierDelegation]:
        return self._vault.load(program).delegations

    def add_delegation(self, program: str, new: SupplierDelegation) -> None:
        """In the place of the one to the same roles, or else last."""
        with self._lock:
            listed = self.delegations(program)
            listed = [new if each.roles.keys() == new.roles.keys() else each for each in listed]
            self.delegate(program, listed if new in listed else [*listed, new])

    def remove_delegation(self, program: str, role: str) -> None:
        with self._lock:
            listed = self.delegations(program)
            kept = [each for each in listed if role not in each.roles]
            self.delegate(program, kept)  # even so, to finish a removal that was not pushed
            if kept == listed:
                raise NotFound(f"nothing is delegated to {role!r}")

    def rotate(self, program: str, rotation: Rotation) -> RotationReport:
        """Replace keys in new Roots, unless that would strand a vehicle without leave to."""
        with self._lock:
            old = self._settled(program)
            if old.custody:
                raise Conflict("holders sign this program's Roots; use `pqota root propose`")
            new = self._with_new_keys(old, rotation)
            self._add_roots(old, new, rotation.repositories)
            return self._publish_roots(old, new, rotation)

    def propose_roots(self, program: str, change: RootChange) -> Proposal:
        """Draft both Roots for the holders. Nothing is published, and no key is given up yet."""
        with self._lock:
            old = self._settled(program)
            if (custody := change.custody or old.custody) is None:
                raise Conflict("the signer holds this program's Root keys; name the new holders")
            if strangers := [each.name for each in custody.holders if each.program != program]:
                raise InvalidInput(f"the keys of {strangers[0]} were made for another program")
            others = [role for role in change.roles if role.role is not Role.ROOT]
            if others != change.roles and change.custody is None:
                raise InvalidInput("to replace the Roots' own keys, name the new holders")
            new = self._with_new_keys(old, change.model_copy(update={"roles": others}))
            new.custody = custody
            new.private_keys = {r: k for r, k in new.private_keys.items() if r.role != Role.ROOT}
            self._add_roots(old, new, Repository)
            self._vault.save(old.model_copy(update={"proposed": new}))
            return proposal_of(old, new)

    def publish_proposed(self, program: str, order: Endorsements) -> RotationReport:
        with self._lock:
            old = self._settled(program)
            new = endorsed(old, order.endorsements)
            # A Root that is saved and that the repository cannot serve would block every push.
            if online := _differing(old.online_public_keys, new.online_public_keys):
                suites = {role: str(_suite_of(new, role)) for role in online}
                held = self._repository.next_keys(
                    program, NextKeys(suites=suites, keep_waiting=True)
                ).public_keys
                if any(set(held[role]) != set(new.online_public_keys[role]) for role in online):
                    raise Conflict("the repository no longer has the proposed keys; propose again")
            return self._publish_roots(old, new, order)

    def renew(self, program: str) -> None:
        """Sign again each Root and Image Targets that is past half its life.

        Roots that holders sign are left to them. None is signed whose version a restore has lost.
        """
        with self._lock:
            record = self._vault.load(program)
            now, targets = self._now(record), current_targets(record)
            for repository, chain in record.publication.roots.items():
                expires = parse(Root, chain[-1].encode()).signed.expires
                if record.custody or not is_due(Role.ROOT, expires, now):
                    continue
                kinds = self._repository.ecu_kinds(program).kinds if record.version_floor else []
                if not any(holders_of_lost_roots(record, repository, kinds)):
                    add_root(record, repository, now)
                    record.proposed = None  # its version is taken
            if targets is None or is_due(Role.TARGETS, targets.expires, now):
                list_targets(record, now, listed_targets(record))
            self._save_and_push(record)

    def catch_up(self, program: str, survivors: SurvivingMetadata) -> Publication:
        """The first step after a restore. It signs nothing, and pushes nothing."""
        with self._lock:
            record = caught_up(self._vault.load(program), survivors.published, survivors.roots)
            self._vault.save(record)
            return record.publication

    def list_again(self, program: str, relisting: Relisting) -> None:
        """The last step: Image Targets at a version that cannot have been used."""
        with self._lock:
            record = self._vault.load(program)
            record.version_floor = max(record.version_floor, relisting.version_floor)
            kept = [t for t in listed_targets(record) if t.image.name not in relisting.without]
            list_targets(record, self._now(record), kept)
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

    def _settled(self, program: str) -> ProgramRecord:
        record = self._vault.load(program)
        self._repository.publish(program, record.publication)  # finish any earlier rotation
        return record

    def _add_roots(
        self, old: ProgramRecord, new: ProgramRecord, repositories: Iterable[Repository]
    ) -> None:
        old_keys = load_keys(old.private_keys)
        for name in repositories:
            add_root(new, name, self._now(old), old_keys.get(KeyRole.of(name, Role.ROOT), ()))

    def _publish_roots(
        self, old: ProgramRecord, new: ProgramRecord, leave: RotationOptions
    ) -> RotationReport:
        now = self._now(old)
        check_new_roots(old, new, now)
        replaced = _differing(old.private_keys, new.private_keys)
        if replaced & {KeyRole.IMAGE_TARGETS, KeyRole.IMAGE_PACKAGE}:
            list_targets(new, now, listed_targets(old))
        forecast = Forecast(new.publication, now)
        fleet = self._repository.ecu_kinds(old.id)
        if new.identity and new.identity != old.identity:
            families = {each.family for each in Suite.parse(new.identity.suite).algorithms}
            if families == {fleet.revoked_identities}:
                raise Conflict(
                    f"{new.identity.suite} identities are revoked, so no ECU could report"
                )
        stranded = list(forecast.strandings(fleet.kinds))
        for name in proposal_of(old, new).drafts:
            stranded += holders_of_lost_roots(old, name, fleet.kinds)
        if leave.dry_run or (stranded and not leave.strand):
            return RotationReport(published=False, would_strand=stranded)
        if KeyRole.IMAGE_PACKAGE in replaced:
            packager, earlier = self._packager(new), _suite_of(old, KeyRole.IMAGE_PACKAGE)
            again = [packager.sign_again(target, earlier) for target in listed_targets(old)]
            list_targets(new, now, again)
        self._save_and_push(new)
        return RotationReport(published=True, would_strand=stranded)

    def _with_new_keys(self, old: ProgramRecord, rotation: KeyChange) -> ProgramRecord:
        new = old.model_copy(update={"proposed": None}, deep=True)
        suites = {role: rotation.suite or str(_suite_of(old, role)) for role in rotation.roles}
        offline = OFFLINE_ROLES & suites.keys()
        if isinstance(rotation, SimulatedRotation):
            require_simulated(old.simulated, "import keys")
            new.private_keys |= {role: rotation.private_keys[role] for role in offline}
        else:
            fresh = {role: generate_keys(Suite.parse(suites[role])) for role in offline}
            new.private_keys |= private_pems(fresh)
        if online := {role: suites[role] for role in ONLINE_ROLES & suites.keys()}:
            were_imported = isinstance(rotation, SimulatedRotation)
            wanted = NextKeys(suites=online, keep_waiting=were_imported)
            offered = self._repository.next_keys(old.id, wanted)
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
    if record.custody and role.role is Role.ROOT:
        return record.custody.holders[0].suite()
    if role in OFFLINE_ROLES:
        return Suite.of(key.algorithm for key in load_keys(record.private_keys)[role])
    return Suite.of(PublicKey.from_pem(pem).algorithm for pem in record.online_public_keys[role])


def _differing(old: PemsByRole, new: PemsByRole) -> set[KeyRole]:
    return {role for role in new if new[role] != old.get(role)}


def _content(target: Target) -> object:
    """All but the package's own hash and length, which change with each signing."""
    return target.model_dump(exclude={"length", "sha256"})
