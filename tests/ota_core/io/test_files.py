"""A write that fails names the file that was asked for."""

import errno
import os
from pathlib import Path

import pytest

from ota_core.errors import status_and_message
from ota_core.io.files import write_atomically, write_chunks


def failure(write, path, chunks=(b"data",)):
    with pytest.raises(OSError) as caught:  # noqa: PT011
        write(path, chunks)
    return status_and_message(caught.value)


def test_a_full_disk():
    assert failure(write_chunks, Path("/dev/full")) == (3, "/dev/full: No space left on device")


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
def test_a_disk_that_is_found_full_only_when_synced(tmp_path, monkeypatch, number):
    def refuse(_):
        raise OSError(number, "No room")

    monkeypatch.setattr(os, "fsync", refuse)
    assert failure(write_atomically, tmp_path / "file") == (3, f"{tmp_path}/file: No room")
    assert list(tmp_path.iterdir()) == []


def test_neither_the_draft_is_named_nor_the_file_blamed_for_its_source(tmp_path):
    def source():
        yield (tmp_path / "source").read_bytes()

    assert failure(write_atomically, tmp_path / "no/file")[1].startswith(f"{tmp_path}/no/file: ")
    assert failure(write_atomically, tmp_path / "f", source())[1].startswith(f"{tmp_path}/source: ")
