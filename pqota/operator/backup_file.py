"""A backup: an uncompressed zip of a data folder's files, and a list of their hashes."""

import hashlib
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from ota_core.config.fields import NAME_PATTERN, Sha256, first_problem
from ota_core.errors import InvalidInput
from ota_core.io.files import PRIVATE, make_folder, write_atomically
from ota_core.io.streams import CHUNK_SIZE
from pqota.results.archive import ArchiveWriter

DATABASE = "repository/repository.sqlite"
RECORDS = "signer/programs"
BLOBS = "repository/blobs"
PORT_FILES = ("vehicle-port/ca.pem", "vehicle-port/server.pem", "vehicle-port.number")

_FORMAT = 1
_MANIFEST = "pqota-backup.json"
_MAX_MANIFEST_BYTES = 64 * 1024 * 1024
_ALLOWED = re.compile(
    rf"{RECORDS}/{NAME_PATTERN}\.json|{BLOBS}/{NAME_PATTERN}/[0-9a-f]{{64}}|"
    + "|".join(map(re.escape, (DATABASE, *PORT_FILES)))
)


class _Versioned(BaseModel):
    format: int


class _Manifest(BaseModel):
    format: Literal[1] = 1
    made: AwareDatetime
    files: dict[str, Sha256]


def belongs(name: str) -> bool:
    return _ALLOWED.fullmatch(name) is not None


@contextmanager
def writing(path: Path, made: datetime) -> Iterator[ArchiveWriter]:
    with zipfile.ZipFile(path, "w") as archive:
        yield (writer := ArchiveWriter(archive, PRIVATE, zip64=True))
        hashes = {name: listed.sha256 for name, listed in writer.files.items()}
        writer.add(_MANIFEST, [_Manifest(made=made, files=hashes).model_dump_json().encode()])


def unpack(path: Path, folder: Path) -> datetime:
    """Return when it was made. No more is written than the file itself holds."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _read_manifest(archive, path.stat().st_size)
            for name, sha256 in manifest.files.items():
                if name.startswith(BLOBS) and not name.endswith(sha256):
                    continue  # it was damaged before the backup, and so counts as lost
                make_folder((folder / name).parent)
                write_atomically(folder / name, _checked(archive, name, sha256), mode=PRIVATE)
    except ValidationError as error:
        raise InvalidInput(f"{path} cannot be restored: {first_problem(error)}") from None
    except (zipfile.BadZipFile, ValueError, EOFError, NotImplementedError) as error:
        reason = str(error) or "it is cut short"
        raise InvalidInput(f"{path} cannot be restored: {reason}") from None
    return manifest.made


def _read_manifest(archive: zipfile.ZipFile, size: int) -> _Manifest:
    entries = archive.infolist()
    if _MANIFEST not in archive.namelist():
        raise ValueError("it is not a pqota backup")
    if any(each.compress_type != zipfile.ZIP_STORED or each.flag_bits & 1 for each in entries):
        raise ValueError("it was packed again by another tool")
    is_inside = all(0 <= each.header_offset < size for each in entries)
    if not is_inside or sum(each.file_size for each in entries) > size:
        raise ValueError("it claims more than it holds")
    with archive.open(_MANIFEST) as member:
        text = member.read(_MAX_MANIFEST_BYTES)
    if (found := _Versioned.model_validate_json(text).format) != _FORMAT:
        raise ValueError(f"it is of format {found}, and this pqota reads format {_FORMAT}")
    manifest = _Manifest.model_validate_json(text)
    if strays := [name for name in manifest.files if not belongs(name)]:
        raise ValueError(f"{strays[0]!r:.100} has no place in a backup")
    if sorted(archive.namelist()) != sorted([_MANIFEST, *manifest.files]):
        raise ValueError("its files are not the ones that it lists")
    if DATABASE not in manifest.files:
        raise ValueError("it has no database")
    return manifest


def _checked(archive: zipfile.ZipFile, name: str, sha256: str) -> Iterator[bytes]:
    digest = hashlib.sha256()
    with archive.open(name) as member:
        while chunk := member.read(CHUNK_SIZE):
            digest.update(chunk)
            yield chunk
    if digest.hexdigest() != sha256:
        raise ValueError(f"{name} is damaged")
