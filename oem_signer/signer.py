"""Signing with the offline keys.

What is signed is saved before it is pushed, and every push carries all of it. So a version is
never signed twice, and repeating a request that failed finishes it.
"""

import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from tuf.api.metadata import Root, Targets

from oem_signer.api import ImageDetails, SupplierDelegation
from oem_signer.repository import RepositoryLink
from oem_signer.vault import ProgramRecord, Vault
from ota_core.algorithms import Suite
from ota_core.clock import Clock
from ota_core.files import write_chunks
from ota_core.keygen import generate_keys, is_slow_to_generate
from ota_core.keys import PrivateKey, PublicKey
from ota_core.package.signing import write_package
from ota_core.streams import file_chunks
from ota_core.uptane.issuing import is_due, issue_root, issue_targets
from ota_core.uptane.layout import OFFLINE_ROLES, KeyRole, Repository, Role
from ota_core.uptane.metadata import epoch_of, parse
from ota_core.uptane.targets import Target, entries
from ota_core.uptane.tuf_keys import signers
from ota_service.errors import Conflict
from ota_service.programs import (
    NewProgram,
    NewSimulatedProgram,
    PemsByRole,
    Publication,
    check_clock_change,
    keys_for,
    load_keys,
    private_pems,
)

_Keys = Mapping[KeyRole, Sequence[PrivateKey]]


class Signer:
    def __init__(self, vault: Vault, repository: RepositoryLink, clock: Clock) -> None:
        self._vault = vault
        self._repository = repository
        self._clock = clock
        self._lock = threading.Lock()

    def create_program(self, program: NewProgram) -> Publication:
        """Sign both first Roots and an empty Image Targets, for a program the repository has."""
        online = self._repository.online_keys(program.id)
        if online.suite != program.suite:
            raise Conflict(f"the repository holds {online.suite} keys for {program.id!r}")
        keys = keys_for(program, OFFLINE_ROLES)
        now = self._clock()
        publication = Publication(
            roots={
                repository: [_root(repository, 1, now, keys, online.public_keys)]
                for repository in Repository
            },
            image_targets=_targets(1, now, [], keys),
        )
        record = ProgramRecord(
            id=program.id,
            simulated=isinstance(program, NewSimulatedProgram),
            private_keys=private_pems(keys),
            online_public_keys=online.public_keys,
            publication=publication,
        )
        with self._lock:
            if program.id in self._vault:
                raise Conflict(f"the signer already has a program {program.id!r}")
            self._save_and_push(record, publication)
        return publication

    def sign_package(
        self, program: str, name: str, details: ImageDetails, image: Iterable[bytes]
    ) -> Target:
        """Sign an image into a package and upload it. Return the entry that would list it."""
        keys = load_keys(self._vault.load(program).private_keys)[KeyRole.IMAGE_PACKAGE]
        header = details.model_dump(exclude={"requires", "conflicts"})
        with tempfile.TemporaryDirectory() as folder:
            image_path, package_path = Path(folder, "image"), Path(folder, "package")
            write_chunks(image_path, image)
            write_package(image_path, package_path, keys, **header)
            target = Target.of_package(name, file_chunks(package_path))
            self._repository.upload_package(program, target.sha256, file_chunks(package_path))
        rules = {"requires": details.requires, "conflicts": sorted(set(details.conflicts))}
        return target.model_copy(update=rules)

    def add_image(
        self, program: str, name: str, details: ImageDetails, image: Iterable[bytes]
    ) -> Target:
        """Sign an image into a package, upload it, and list it in Image Targets."""
        target = self.sign_package(program, name, details, image)
        with self._lock:
            record = self._vault.load(program)
            listed = {entry.image.name: entry for entry in entries(_current_targets(record))}
            signed = record.publication.image_targets
            if (known := listed.get(name)) is None:
                signed = self._next_targets(record, added=[target])
            elif _content(known) != _content(target):
                raise Conflict(f"a different image is already published as {name!r}")
            self._save_and_push(
                record, Publication(roots=record.publication.roots, image_targets=signed)
            )
        return known or target

    def delegate(self, program: str, delegations: Sequence[SupplierDelegation]) -> None:
        """Replace the delegations of Image Targets."""
        with self._lock:
            record = self._vault.load(program)
            signed = record.publication.image_targets
            if record.delegations != list(delegations):
                record.delegations = list(delegations)
                signed = self._next_targets(record)
            self._save_and_push(
                record, Publication(roots=record.publication.roots, image_targets=signed)
            )

    def rotate_root(self, program: str, repository: Repository, *, new_epoch: bool = False) -> None:
        """Replace a repository's Root keys. The old ones sign the Root that names the new."""
        role = KeyRole.of(repository, Role.ROOT)
        record = self._vault.load(program)
        suite = Suite.of(key.algorithm for key in load_keys(record.private_keys)[role])
        if record.simulated and any(map(is_slow_to_generate, suite.algorithms)):
            raise Conflict(f"a simulation cannot rotate {suite} keys: they take minutes to make")
        fresh = {role: generate_keys(suite)}
        with self._lock:
            record = self._vault.load(program)
            keys = load_keys(record.private_keys)
            chain = record.publication.roots[repository]
            online, now = record.online_public_keys, self._now(record)
            epoch = epoch_of(parse(Root, chain[-1].encode()).signed) + int(new_epoch)
            root = _root(repository, len(chain) + 1, now, keys | fresh, online, keys[role], epoch)
            record.private_keys |= private_pems(fresh)
            roots = record.publication.roots | {repository: [*chain, root]}
            self._save_and_push(record, record.publication.model_copy(update={"roots": roots}))

    def renew(self, program: str) -> None:
        """Sign again each Root and Image Targets that is past half its life."""
        with self._lock:
            record = self._vault.load(program)
            now = self._now(record)
            keys = load_keys(record.private_keys)
            roots = {name: list(chain) for name, chain in record.publication.roots.items()}
            for repository, chain in roots.items():
                root = parse(Root, chain[-1].encode())
                if is_due(Role.ROOT, root.signed.expires, now):
                    online, epoch = record.online_public_keys, epoch_of(root.signed)
                    chain.append(_root(repository, root.version + 1, now, keys, online, (), epoch))
            signed = record.publication.image_targets
            if is_due(Role.TARGETS, _current_targets(record).expires, now):
                signed = self._next_targets(record)
            self._save_and_push(record, Publication(roots=roots, image_targets=signed))

    def set_clock_offset(self, program: str, seconds: int) -> None:
        with self._lock:
            record = self._vault.load(program)
            check_clock_change(record.simulated, record.clock_offset_seconds, seconds)
            record.clock_offset_seconds = seconds
            self._vault.save(record)

    def _next_targets(self, record: ProgramRecord, added: Sequence[Target] = ()) -> str:
        current = _current_targets(record)
        listed = [*entries(current), *added]
        keys = load_keys(record.private_keys)
        return _targets(current.version + 1, self._now(record), listed, keys, record.delegations)

    def _save_and_push(self, record: ProgramRecord, publication: Publication) -> None:
        record.publication = publication
        self._vault.save(record)
        self._repository.publish(record.id, publication)

    def _now(self, record: ProgramRecord) -> datetime:
        return self._clock() + timedelta(seconds=record.clock_offset_seconds)


def _root(
    repository: Repository,
    version: int,
    now: datetime,
    offline: _Keys,
    online: PemsByRole,
    retiring: Sequence[PrivateKey] = (),
    epoch: int = 0,
) -> str:
    public = {role: [PublicKey.from_pem(pem) for pem in pems] for role, pems in online.items()}
    # Last, so that a hostile repository cannot name the keys of an offline role.
    public |= {role: [key.public for key in keys] for role, keys in offline.items()}
    listed = {role.role: keys for role, keys in public.items() if role.repository is repository}
    root_keys = [*offline[KeyRole.of(repository, Role.ROOT)], *retiring]
    return issue_root(version, now, listed, signers(root_keys), epoch).decode()


def _targets(
    version: int,
    now: datetime,
    listed: Iterable[Target],
    offline: _Keys,
    delegations: Sequence[SupplierDelegation] = (),
) -> str:
    keys = signers(offline[KeyRole.IMAGE_TARGETS])
    parsed = [delegation.parsed() for delegation in delegations]
    return issue_targets(version, now, listed, keys, None, parsed).decode()


def _current_targets(record: ProgramRecord) -> Targets:
    return parse(Targets, record.publication.image_targets.encode()).signed


def _content(target: Target) -> object:
    """All but the package's own hash and length, which change with each signing."""
    return target.model_dump(exclude={"length", "sha256"})
