"""Plain zip files: no comments, extra fields, links or gaps, so that every tool reads the same."""

import hashlib
import os
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel

from ota_core.config.fields import Sha256
from ota_core.errors import InvalidInput, Rejected, RejectionCode
from ota_core.io.streams import CHUNK_SIZE

_LOCAL_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_CENTRAL_HEADER_BYTES = 46
_END_RECORD_BYTES = 22
_PLAIN_NAME = re.compile(r"(?:[\w-][\w.-]*/)*[\w-][\w.-]*", re.ASCII)
_UTF8_FLAG = 0x800


class ListedFile(BaseModel):
    length: int
    sha256: Sha256


class ArchiveWriter:
    """Hashes what goes in as it goes, so that a file that changes meanwhile cannot differ."""

    def __init__(self, archive: zipfile.ZipFile, mode: int, *, zip64: bool) -> None:
        self._archive = archive
        self._mode = mode
        self._zip64 = zip64
        self.files: dict[str, ListedFile] = {}

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        entry = zipfile.ZipInfo(name)
        entry.compress_type, entry.external_attr = self._archive.compression, self._mode << 16
        digest, length = hashlib.sha256(), 0
        with self._archive.open(entry, "w", force_zip64=self._zip64) as member:
            for chunk in chunks:
                if (length := length + len(chunk)) > zipfile.ZIP64_LIMIT and not self._zip64:
                    raise InvalidInput(f"{name} is larger than the limit of 2 GiB")
                digest.update(chunk)
                member.write(chunk)
        self.files[name] = ListedFile(length=length, sha256=digest.hexdigest())


@contextmanager
def writing(path: Path) -> Iterator[ArchiveWriter]:
    try:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, allowZip64=False) as archive:
            yield ArchiveWriter(archive, stat.S_IFREG | 0o644, zip64=False)
    except zipfile.LargeZipFile:
        raise InvalidInput("an archive holds at most 65,535 files and 2 GiB") from None


class ArchiveReader:
    """Writes nothing to disk, and never inflates more than it is asked for."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        try:
            with zipfile.ZipFile(file) as archive:
                entries = archive.infolist()
        except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError, struct.error):
            raise _malformed("not a zip file, or a damaged one") from None
        self._entries: dict[str, zipfile.ZipInfo] = {}
        for entry in entries:
            name = entry.orig_filename
            if not _PLAIN_NAME.fullmatch(name):
                raise _malformed(f"{name!r:.80} is not a plain, relative file name")
            if self._entries.setdefault(name, entry) is not entry:
                raise _malformed(f"{name} is in it twice")
            self._check(name, entry)
        self._check_for_gaps()

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    def chunks(self, name: str, limit: int) -> Iterator[bytes]:
        """zipfile would pass over data beyond the stated length, which other tools unpack."""
        entry = self._entries[name]
        if entry.file_size > limit:
            raise Rejected(RejectionCode.TOO_LARGE, f"{name} has more than {limit:,} bytes")
        stored = self._stored(entry)
        length = checksum = 0
        for chunk in _inflated(name, stored) if entry.compress_type else stored:
            if (length := length + len(chunk)) > entry.file_size:
                raise _malformed(f"{name} is longer than the archive says")
            checksum = zlib.crc32(chunk, checksum)
            yield chunk
        if (length, checksum) != (entry.file_size, entry.CRC):
            raise _malformed(f"{name} is damaged")

    def length(self, name: str) -> int:
        return self._entries[name].file_size

    def _stored(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        start = _data_offset(entry)
        for offset in range(0, entry.compress_size, CHUNK_SIZE):
            self._file.seek(start + offset)
            yield self._file.read(min(CHUNK_SIZE, entry.compress_size - offset))

    def _check(self, name: str, entry: zipfile.ZipInfo) -> None:
        if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
            raise _malformed(f"{name} is not a regular file")
        plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if not plain or entry.flag_bits & ~_UTF8_FLAG or entry.extra or entry.comment:
            raise _malformed(f"{name} was encrypted, or packed again by another tool")
        self._file.seek(max(entry.header_offset, 0))
        local = self._file.read(_LOCAL_HEADER.size + len(name))
        sizes = entry.CRC, entry.compress_size, entry.file_size, len(name), 0
        if local[_LOCAL_HEADER.size :] != name.encode() or _LOCAL_HEADER.unpack_from(local) != (
            b"PK\3\4",
            entry.flag_bits,
            entry.compress_type,
            *sizes,
        ):
            raise _malformed(f"the two headers of {name} disagree")

    def _check_for_gaps(self) -> None:
        """A tool that reads from the front would unpack a file that hides in one."""
        entries = sorted(self._entries.values(), key=lambda entry: entry.header_offset)
        index = sum(_CENTRAL_HEADER_BYTES + len(name) for name in self._entries)
        index_offset = self._file.seek(0, os.SEEK_END) - _END_RECORD_BYTES - index
        starts = [*(entry.header_offset for entry in entries), index_offset]
        if starts != [0, *(_data_offset(entry) + entry.compress_size for entry in entries)]:
            raise _malformed("it has bytes that belong to no file, or to two")


def _data_offset(entry: zipfile.ZipInfo) -> int:
    return entry.header_offset + _LOCAL_HEADER.size + len(entry.orig_filename)


def _inflated(name: str, stored: Iterable[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        for data in stored:
            while chunk := inflater.decompress(data, CHUNK_SIZE):
                yield chunk
                data = b"" if inflater.eof else inflater.unconsumed_tail
            if inflater.unused_data:
                raise _malformed(f"other data follows {name}")
    except zlib.error:
        raise _malformed(f"{name} is damaged") from None
    if not inflater.eof:
        raise _malformed(f"{name} is cut short")


def _malformed(detail: str) -> Rejected:
    return Rejected(RejectionCode.MALFORMED, detail)
