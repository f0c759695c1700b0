"""Encrypted releases (5.3.2): each package is encrypted once, and its key wrapped for each ECU."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from sqlalchemy import select

from cloud_repo.api import Recipients
from cloud_repo.programs.registry import Program
from cloud_repo.storage.blobs import BlobStore
from cloud_repo.storage.tables import CiphertextRow, EcuKeysRow, EcuRow, RecipientRow
from ota_core.io.files import write_chunks
from ota_core.io.streams import file_chunks, sha256_of
from ota_core.package.encryption import EncryptionKey, Kem, WrappedKey, encrypted, new_content_key
from ota_core.uptane.targets import Ciphertext, Target


def encrypt_once(program: Program, blobs: BlobStore, target: Target) -> None:
    """Or again, if the store has lost it: under the same key, which ECUs have had wrapped."""
    row = find_ciphertext(program, target)
    if row and blobs.size(program.blob_key(row.sha256)) == row.length:
        return
    key = row.key if row else new_content_key()
    with tempfile.TemporaryDirectory() as folder:
        path, package = Path(folder, "ciphertext"), blobs.read(program.blob_key(target.sha256))
        write_chunks(path, encrypted(package, key, target.sha256))
        sha256, length = sha256_of(file_chunks(path)), path.stat().st_size
        blobs.put(program.blob_key(sha256), path)
    program.session.merge(
        CiphertextRow(
            program=program.id, package=target.sha256, sha256=sha256, length=length, key=key
        )
    )


def find_ciphertext(program: Program, target: Target) -> CiphertextRow | None:
    return program.session.get(CiphertextRow, (program.id, target.sha256))


def with_ciphertext(program: Program, target: Target, ecus: dict[str, EcuRow]) -> Target:
    """The Director's entry. An ECU that has sent no key yet gets none, and says so."""
    if not target.is_encrypted or (row := find_ciphertext(program, target)) is None:
        return target
    keys = {
        name: _wrapped(program, target, row, ecus[name])
        for name in target.ecus
        if ecus[name].encryption_key_id
    }
    ciphertext = Ciphertext(length=row.length, sha256=row.sha256, keys=keys)
    return target.model_copy(update={"ciphertext": ciphertext})


def recipients(program: Program) -> Recipients:
    """Every key that there has been counts, since traffic may have been recorded."""
    query = select(RecipientRow.image, RecipientRow.kem, RecipientRow.ecu).distinct()
    counts: defaultdict[str, Counter[Kem]] = defaultdict(Counter)
    for image, kem, _ in program.session.execute(query.filter_by(program=program.id)):
        counts[image][Kem(kem)] += 1
    weakest_first = {
        image: {kem: found[kem] for kem in Kem if found[kem]} for image, found in counts.items()
    }
    return Recipients(images=weakest_first)


def _wrapped(program: Program, target: Target, cipher: CiphertextRow, ecu: EcuRow) -> WrappedKey:
    """Kept, since wrapping again would change the vehicle's Targets at every poll."""
    which = {
        "program": program.id,
        "package": target.sha256,
        "ecu": ecu.id,
        "key_id": ecu.encryption_key_id,
    }
    if (row := program.session.get(RecipientRow, which)) is None:
        stored = select(EcuKeysRow.encryption_key).filter_by(program=program.id, ecu=ecu.id)
        key = EncryptionKey.model_validate(program.session.scalar(stored))
        wrapped = key.wrap(cipher.key, ecu.id, target.sha256)
        row = RecipientRow(**which, image=target.image.name, kem=key.kem, wrapped=wrapped.data)
        program.session.add(row)
    return WrappedKey(kem=Kem(row.kem), data=row.wrapped)
