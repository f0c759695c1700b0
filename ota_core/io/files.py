"""Writing files so that a reader, or a crash, sees all of one or none of it."""

import errno
import fcntl
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIVATE = 0o600
_ORDINARY = 0o666  # the umask narrows it
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing_to(path: Path, draft: Path | None = None) -> Iterator[None]:
    """Make a failure name `path`. A full disk names no file, and nobody asked for a draft."""
    try:
        yield
    except OSError as error:
        is_nameless = error.filename is None and error.errno in _NO_ROOM
        if is_nameless or (draft and error.filename == str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


@contextmanager
def draft_of(path: Path, *, mode: int = _ORDINARY, replace: bool = True) -> Iterator[Path]:
    """Yield an empty file beside `path`, which takes its place if the block succeeds."""
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    with writing_to(path, draft):
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            with suppress(OSError):  # not every filesystem has locks
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield draft
            os.fsync(descriptor)
            if not replace:
                path.touch(exist_ok=False)
            draft.replace(path)
        finally:
            os.close(descriptor)
            draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def remove_abandoned_drafts(folder: Path) -> None:
    """Those whose writer was killed. A live one locks its draft before the first byte."""
    for draft in folder.rglob(".*.draft"):
        with suppress(OSError), draft.open("rb") as file:
            if file.read(1):
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                draft.unlink()


def sync_folder(path: Path) -> None:
    """A new or removed name is durable only once its folder is."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with writing_to(path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        sync_folder(path.parent)


def write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    with writing_to(path), path.open("wb") as file:
        file.writelines(chunks)


def write_atomically(path: Path, chunks: Iterable[bytes], *, mode: int = _ORDINARY) -> None:
    with draft_of(path, mode=mode) as draft:
        write_chunks(draft, chunks)
