"""A real, small filesystem. Its mount is private, and ends with the test."""

import errno
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.requirements import lacking

_IS_ROOT = os.geteuid() == 0
_HOLD = 'mount -t tmpfs -o "size=$1" none "$0"; echo mounted; exec cat'


@dataclass
class SmallDisk:
    path: Path  # for a command that has entered
    holder: int

    def entering(self, user=None):
        """Put this before a command."""
        enter = ["nsenter", f"--target={self.holder}", "--mount"]
        if not _IS_ROOT:
            return [*enter, "--user", "--preserve-credentials"]
        return [*enter, f"--setuid={user.pw_uid}", f"--setgid={user.pw_gid}"] if user else enter

    @property
    def from_outside(self):
        return Path(f"/proc/{self.holder}/root{self.path}")

    @contextmanager
    def full(self, *, but=0):
        """`but` bytes stay free, so that a write can fail half way."""
        filler = self.from_outside / "filler"
        with filler.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1024 * 1024))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
            file.truncate(file.tell() - but)
        try:
            yield
        finally:
            filler.unlink()


@contextmanager
def small_disk(size):
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        lacking("util-linux's unshare and nsenter")
    # As this user and not as a mapped root, which PostgreSQL would refuse.
    own_user = [] if _IS_ROOT else ["--user", "--map-current-user", "--keep-caps"]
    with (
        tempfile.TemporaryDirectory(prefix="pqota-disk-") as folder,
        subprocess.Popen(
            ["unshare", *own_user, "--mount", "sh", "-ec", _HOLD, folder, size],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as holder,
    ):
        if holder.stdout.readline() != b"mounted\n":
            lacking("permission to make a mount namespace")
        yield SmallDisk(Path(folder), holder.pid)
