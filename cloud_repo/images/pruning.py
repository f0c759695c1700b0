"""Deleting the packages that are not listed, and so are served to no vehicle."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import select

from cloud_repo.api import StoredPackage
from cloud_repo.images.catalogue import Catalogue
from cloud_repo.programs.registry import Program, Programs
from cloud_repo.storage.blobs import BlobStore
from cloud_repo.storage.tables import CiphertextRow, as_time
from ota_core.errors import Unavailable
from ota_core.uptane.targets import Target

_TIME_TO_LIST = timedelta(days=30)  # suppliers who must agree on a package sign one by one
_TIME_TO_UPLOAD = timedelta(days=1)
_log = logging.getLogger(__name__)


def blobs_of(program: Program, targets: Iterable[Target]) -> list[StoredPackage]:
    """Each package, and its ciphertext if it has one."""
    rows = program.session.scalars(select(CiphertextRow).filter_by(program=program.id))
    ciphertexts = {row.package: row for row in rows}
    return [
        StoredPackage(image=target.image.name, sha256=blob.sha256, length=blob.length)
        for target in targets
        for blob in (target, ciphertexts.get(target.sha256) if target.is_encrypted else None)
        if blob
    ]


def prune(
    programs: Programs,
    program_id: str,
    blobs: BlobStore,
    dropped: Iterable[Target],
    *,
    sweep: bool,
) -> None:
    """After a publication has committed. `sweep` takes what was never listed, or was left over."""
    try:
        with programs.writing(program_id, exclusive=True) as program:  # so nothing is listed anew
            if not program.is_pruned:
                return
            keys = _keys(program, dropped) | (_stale(program, blobs) if sweep else set())
            for key in keys and keys - _keys(program, Catalogue(program).packages()):
                blobs.remove(key)
        blobs.remove_unfinished(program.row.blob_folder, program.now - _TIME_TO_UPLOAD)
    except (Unavailable, OSError) as error:
        _log.warning("the blob store was not pruned: %s", error)


def _keys(program: Program, targets: Iterable[Target]) -> set[str]:
    return {program.blob_key(each.sha256) for each in blobs_of(program, targets)}


def _stale(program: Program, blobs: BlobStore) -> set[str]:
    # What is older than the program was another database's, which may yet be restored.
    created, overdue = as_time(program.row.created), program.now - _TIME_TO_LIST
    stored = blobs.listing(program.row.blob_folder)
    return {key for key, written in stored if created <= written < overdue}
