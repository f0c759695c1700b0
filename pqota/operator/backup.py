"""Copying the folder of `pqota up` at one instant, whether or not the stack is running."""

import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from oem_signer.records.drafting import listed_targets
from oem_signer.records.vault import ProgramRecord
from ota_core.errors import InvalidInput, Unavailable
from ota_core.io.files import PRIVATE, draft_of
from ota_core.io.streams import file_chunks
from pqota.operator import backup_file
from pqota.operator.backup_file import BLOBS, DATABASE, PORT_FILES, RECORDS

_ATTEMPTS = 20


@dataclass(frozen=True)
class BackupContents:
    programs: list[str]
    packages: int
    faults: list[str]  # what was already wrong in the folder


def back_up(folder: Path, out: Path, now: datetime) -> BackupContents:
    if not (folder / DATABASE).is_file():
        raise InvalidInput(
            f"{folder} has no repository database; for PostgreSQL and S3, see docs/recovery.md"
        )
    with (
        draft_of(out, mode=PRIVATE, replace=False) as draft,
        backup_file.writing(draft, now) as backup,
    ):
        with _at_one_instant(folder, out.parent) as (records, database):
            backup.add(DATABASE, file_chunks(database))
            keyless = [
                name for name in programs_in(database) if f"{RECORDS}/{name}.json" not in records
            ]
        for name, record in records.items():
            backup.add(name, [record])
        # Last: a package is stored before anything lists it, and never changes.
        packages = list(members(folder, f"{BLOBS}/*/*"))
        for name in (*packages, *(each for each in PORT_FILES if (folder / each).exists())):
            backup.add(name, file_chunks(folder / name))
        damaged = [name for name in packages if not name.endswith(backup.files[name].sha256)]
        faults = [f"{folder / name} is damaged" for name in damaged]
        faults += [
            f"the signer's record of {name}, with its keys, is not in the folder"
            for name in keyless
        ]
        faults += _faults_in(records, {Path(name).name for name in packages})
    return BackupContents([Path(name).stem for name in records], len(packages), faults)


def members(folder: Path, pattern: str) -> Iterator[str]:
    """The files that a backup would hold, which leaves out drafts."""
    names = (path.relative_to(folder).as_posix() for path in sorted(folder.glob(pattern)))
    return filter(backup_file.belongs, names)


def programs_in(database: Path) -> list[str]:
    """Without simulated ones. `database` is a copy that nothing else has open."""
    try:
        with closing(sqlite3.connect(database)) as copy:
            rows = copy.execute("SELECT id FROM programs WHERE NOT simulated ORDER BY id")
            return [name for (name,) in rows]
    except sqlite3.Error as error:
        raise InvalidInput(f"the repository's database cannot be read: {error}") from None


@contextmanager
def _at_one_instant(folder: Path, scratch: Path) -> Iterator[tuple[dict[str, bytes], Path]]:
    """The signer's records, and a copy of the database from while they stood so.

    A rotation between the two would leave a Root on one side whose keys the other lacks.
    """

    def records() -> dict[str, bytes]:
        return {name: (folder / name).read_bytes() for name in members(folder, f"{RECORDS}/*")}

    with tempfile.TemporaryDirectory(prefix=".pqota-backup-", dir=scratch) as private:
        for _ in range(_ATTEMPTS):
            before = records()
            _copy_database(folder / DATABASE, copy := Path(private, "database"))
            if records() == before:
                yield before, copy
                return
    raise Unavailable("the signer kept publishing during the backup; try again")


def _copy_database(source: Path, copy: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True, timeout=30)) as live,
            closing(sqlite3.connect(copy)) as target,
        ):
            live.backup(target)
    except sqlite3.Error as error:
        raise Unavailable(f"{source} could not be copied: {error}") from None


def _faults_in(records: Mapping[str, bytes], packages: set[str]) -> Iterator[str]:
    for name, data in records.items():
        try:
            record = ProgramRecord.model_validate_json(data)
        except ValueError:
            yield f"{name} cannot be read"
            continue
        for target in listed_targets(record):
            if target.sha256 not in packages:
                yield f"the package of {target.image.name} ({record.id}) is not in the folder"
