"""Folders for work under way, which a kill does not leave behind for good."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".pqota-scratch-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """It is private, and by default in TMPDIR."""
    remove_abandoned_scratch(parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as name, _opened(name) as folder:
        with suppress(OSError):  # not every filesystem has locks
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield Path(name)


def remove_abandoned_scratch(parent: Path | None = None) -> None:
    """A live owner locks its folder before it puts anything there."""
    for path in (parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*"):
        with suppress(OSError), _opened(path) as folder:
            if any(path.iterdir()):
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(path)


@contextmanager
def _opened(folder: Path | str) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
