"""Archives whose headers agree with each other, and break exactly one rule."""

import io
import zipfile
import zlib

import pytest

from ota_core import InvalidInput
from pqota.results.archive import ArchiveReader, ArchiveWriter, writing
from support.checks import rejected

TEXT = b"evidence"
DEFLATED = zlib.compress(TEXT, wbits=-zlib.MAX_WBITS)


def read_back(stored=DEFLATED, **lies):
    truth = {"compress_type": zipfile.ZIP_DEFLATED, "file_size": len(TEXT), "CRC": zlib.crc32(TEXT)}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(entry := zipfile.ZipInfo("a"), stored)
        for name, value in (truth | lies).items():
            setattr(entry, name, value)
        file.seek(0)
        file.write(entry.FileHeader())
    return b"".join(ArchiveReader(file).chunks("a", 100))


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        ({"file_size": len(TEXT) + 1}, "is damaged"),
        ({"CRC": 1}, "is damaged"),
        ({"stored": b"\xff" + DEFLATED}, "is damaged"),
        ({"stored": DEFLATED + b"hidden"}, "other data follows"),
        ({"stored": DEFLATED[:-1]}, "cut short"),
        ({"flag_bits": 1}, "encrypted"),
        ({"comment": b"hidden"}, "packed again"),
    ],
)
def test_a_file_is_exactly_what_its_headers_say(change, detail):
    assert read_back() == TEXT
    with rejected("malformed", detail):
        read_back(**change)


def test_what_a_plain_zip_cannot_hold_is_refused(tmp_path, monkeypatch):
    def write(*lengths):
        with writing(tmp_path / "a.zip") as archive:
            for number, length in enumerate(lengths):
                archive.add(str(number), [bytes(length)])

    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    write(1000)
    with pytest.raises(InvalidInput, match="0 is larger than the limit"):
        write(1001)
    with pytest.raises(InvalidInput, match="an archive holds at most"):
        write(1, 1)


def test_a_backup_is_not_held_to_that_limit(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        ArchiveWriter(archive, 0o600, zip64=True).add("large", [bytes(1001)])
    assert zipfile.ZipFile(file).read("large") == bytes(1001)
