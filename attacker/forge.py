"""The attacker's workshop for one program: its own keys, and the packages that it has made."""

import shutil
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from tuf.api.metadata import Root

from ota_core.crypto.algorithms import Algorithm
from ota_core.io.files import write_atomically
from ota_core.io.streams import ChunkReader, file_chunks, sha256_of
from ota_core.keys.pairs import PrivateKey
from ota_core.keys.public_test_keys import simulation_key
from ota_core.package.encryption import DecryptionKey
from ota_core.package.layout import Preamble, read_image
from ota_core.uptane.metadata import Document
from ota_core.uptane.targets import Target
from ota_service.messages.errors import NotFound


@dataclass(frozen=True)
class ForgedPackage:
    path: Path
    target: Target


class Forge:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.RLock()
        self.own_keys: dict[Algorithm, PrivateKey] = {}
        self._packages: dict[object, ForgedPackage] = {}
        self.roots: dict[str, Document[Root]] = {}  # by hash: an ECU that takes one stays its own
        self.decryption_keys: dict[str, DecryptionKey] = {}  # that it has announced, by ECU
        self._original: Forge | None = None  # of which this is a copy
        shutil.rmtree(folder, ignore_errors=True)  # what described these files was in memory

    def inherit(self, other: "Forge") -> None:
        self.own_keys, self.roots = dict(other.own_keys), dict(other.roots)
        self.decryption_keys = dict(other.decryption_keys)
        self._original = other

    def key(self, algorithm: Algorithm) -> PrivateKey:
        with self._lock:
            if algorithm not in self.own_keys:
                self.own_keys[algorithm] = simulation_key(algorithm, holder=-1)
            return self.own_keys[algorithm]

    def store_payload(self, chunks: Iterable[bytes]) -> Path:
        with self._lock:
            self._folder.mkdir(parents=True, exist_ok=True)
            received = self._folder / "received"
            write_atomically(received, chunks)
            return received.replace(self._folder / sha256_of(file_chunks(received)))

    def unpack(self, package: Iterable[bytes]) -> Path:
        """Keep the image that a package holds."""
        reader = ChunkReader(package)
        return self.store_payload(read_image(reader, Preamble.read(reader).header))

    def payload(self, sha256: str) -> Path:
        if not (path := self._folder / sha256).exists():
            if self._original:
                return self._original.payload(sha256)
            raise NotFound(f"no payload with the hash {sha256} was uploaded")
        return path

    def reworked(
        self, recipe: object, name: str, genuine: Path, edit: Callable[[Preamble], Preamble]
    ) -> ForgedPackage:
        """A genuine package with another header or other signatures, and the same image."""

        def write(path: Path) -> None:
            reader = ChunkReader(file_chunks(genuine))
            preamble = Preamble.read(reader)
            image = read_image(reader, preamble.header)
            write_atomically(path, chain([edit(preamble).pack()], image))

        return self.package(recipe, name, write)

    def package(self, recipe: object, name: str, write: Callable[[Path], object]) -> ForgedPackage:
        """Have `write` make a package, once for all the victims that share a `recipe`."""
        with self._lock:
            if recipe not in self._packages:
                self._folder.mkdir(parents=True, exist_ok=True)
                path = self._folder / f"package-{len(self._packages)}"
                write(path)
                self._packages[recipe] = ForgedPackage(path, Target.of_package(name, path))
            return self._packages[recipe]
