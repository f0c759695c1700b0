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

from oem_signer.api import ImageDetails
from oem_signer.repository import RepositoryLink
from oem_signer.vault import ProgramRecord, Vault
from ota_core.clock import Clock
from ota_core.files import write_chunks
from ota_core.keys import PrivateKey, PublicKey
from ota_core.package.signing import write_package
from ota_core.streams import file_chunks
from ota_core.uptane.issuing import is_due, issue_root, issue_targets
from ota_core.uptane.layout import OFFLINE_ROLES, KeyRole, Repository, Role
from ota_core.uptane.metadata import parse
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

    def add_image(
        self, program: str, name: str, details: ImageDetails, image: Iterable[bytes]
    ) -> Target:
        """Sign an image into a package, upload it, and list it in Image Targets."""
        keys = load_keys(self._vault.load(program).private_keys)
        target = self._sign_and_upload(program, name, details, image, keys[KeyRole.IMAGE_PACKAGE])
        with self._lock:
            record = self._vault.load(program)
            current = parse(Targets, record.publication.image_targets.encode())
            listed = {entry.image.name: entry for entry in entries(current.signed)}
            signed = record.publication.image_targets
            if (known := listed.get(name)) is None:
                signed = _targets(
                    current.version + 1, self._now(record), [*listed.values(), target], keys
                )
            elif (known.image, known.hardware_ids) != (target.image, target.hardware_ids):
                raise Conflict(f"a different image is already published as {name!r}")
            self._save_and_push(
                record, Publication(roots=record.publication.roots, image_targets=signed)
            )
        return known or target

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
                    online = record.online_public_keys
                    chain.append(_root(repository, root.version + 1, now, keys, online))
            signed = record.publication.image_targets
            targets = parse(Targets, signed.encode())
            if is_due(Role.TARGETS, targets.signed.expires, now):
                signed = _targets(targets.version + 1, now, entries(targets.signed), keys)
            self._save_and_push(record, Publication(roots=roots, image_targets=signed))

    def set_clock_offset(self, program: str, seconds: int) -> None:
        with self._lock:
            record = self._vault.load(program)
            check_clock_change(record.simulated, record.clock_offset_seconds, seconds)
            record.clock_offset_seconds = seconds
            self._vault.save(record)

    def _sign_and_upload(
        self,
        program: str,
        name: str,
        details: ImageDetails,
        image: Iterable[bytes],
        keys: Sequence[PrivateKey],
    ) -> Target:
        with tempfile.TemporaryDirectory() as folder:
            image_path, package_path = Path(folder, "image"), Path(folder, "package")
            write_chunks(image_path, image)
            write_package(image_path, package_path, keys, **dict(details))
            target = Target.of_package(name, file_chunks(package_path))
            self._repository.upload_package(program, target.sha256, file_chunks(package_path))
        return target

    def _save_and_push(self, record: ProgramRecord, publication: Publication) -> None:
        record.publication = publication
        self._vault.save(record)
        self._repository.publish(record.id, publication)

    def _now(self, record: ProgramRecord) -> datetime:
        return self._clock() + timedelta(seconds=record.clock_offset_seconds)


def _root(
    repository: Repository, version: int, now: datetime, offline: _Keys, online: PemsByRole
) -> str:
    public = {role: [PublicKey.from_pem(pem) for pem in pems] for role, pems in online.items()}
    # Last, so that a hostile repository cannot name the keys of an offline role.
    public |= {role: [key.public for key in keys] for role, keys in offline.items()}
    listed = {role.role: keys for role, keys in public.items() if role.repository is repository}
    root_keys = offline[KeyRole.of(repository, Role.ROOT)]
    return issue_root(version, now, listed, signers(root_keys)).decode()


def _targets(version: int, now: datetime, listed: Iterable[Target], offline: _Keys) -> str:
    keys = signers(offline[KeyRole.IMAGE_TARGETS])
    return issue_targets(version, now, listed, keys, vehicle=None).decode()
