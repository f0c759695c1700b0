"""A real folder, and what would be left of it if the power went at any one write.

It stands under the agent's real file code, so a missing `fsync` shows as lost data.
"""

import os
import shutil
import stat
from contextlib import contextmanager

import pytest


class CrashingDisk:
    def __init__(self, root):
        self.root = root
        self._synced = {}  # by inode: a file's bytes, or a folder's names
        self._pinned = []  # open, so that no inode number is used twice

    @contextmanager
    def watching(self, before_write):
        """Call `before_write` ahead of each sync, rename, removal and new folder."""

        def watched(function):
            return lambda *arguments, **options: before_write() or function(*arguments, **options)

        for path in (self.root, *self.root.rglob("*")):
            self.sync(path)
        try:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(os, "fsync", watched(lambda fd: self.sync(f"/proc/self/fd/{fd}")))
                for name in ("replace", "unlink", "mkdir"):
                    patch.setattr(os, name, watched(getattr(os, name)))
                yield
        finally:
            while self._pinned:
                os.close(self._pinned.pop())

    def sync(self, path):
        self._pinned.append(descriptor := os.open(path, os.O_RDONLY))
        status = os.fstat(descriptor)
        is_folder = stat.S_ISDIR(status.st_mode)
        self._synced[status.st_ino] = _names(path) if is_folder else os.read(descriptor, 10**7)

    def survivors(self):
        """Unsynced data is lost. Unsynced names are lost too, or else all kept."""

        def tree(path, inode, names_survive):
            names = _names(path) if names_survive else self._synced.get(inode, ())
            return tuple(
                (
                    name,
                    tree(f"{path}/{name}", child, names_survive)
                    if is_folder
                    else self._synced.get(child, b""),
                )
                for name, child, is_folder in names
            )

        return {tree(self.root, self.root.stat().st_ino, survive) for survive in (False, True)}

    def restore(self, tree):
        def build(folder, entries):
            folder.mkdir()
            for name, content in entries:
                if isinstance(content, tuple):
                    build(folder / name, content)
                else:
                    (folder / name).write_bytes(content)

        shutil.rmtree(self.root)
        build(self.root, tree)


def _names(folder):
    """Less the drafts, which the agent never reads."""
    with os.scandir(folder) as entries:
        kept = (entry for entry in entries if not entry.name.endswith(".draft"))
        return sorted((entry.name, entry.inode(), entry.is_dir()) for entry in kept)
