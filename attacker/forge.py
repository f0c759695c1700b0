"""The attacker's workshop for one program: its own keys, and the packages that it has made."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from attacker.recorder import Recorder, Victim
from ota_core.algorithms import ALGORITHMS, Algorithm
from ota_core.files import write_atomically
from ota_core.keygen import simulation_key
from ota_core.keys import PrivateKey
from ota_core.streams import file_chunks, sha256_of
from ota_core.uptane.envelope import Signers
from ota_core.uptane.layout import KeyRole
from ota_core.uptane.metadata import authority
from ota_core.uptane.targets import Target
from ota_service.errors import NotFound


@dataclass(frozen=True)
class ForgedPackage:
    path: Path
    target: Target


class Forge:
    def __init__(self, folder: Path, recorder: Recorder) -> None:
        self._folder = folder
        self._recorder = recorder
        self._lock = threading.RLock()
        self._keys: dict[Algorithm, PrivateKey] = {}
        self._signers: dict[KeyRole, Signers] = {}
        self._packages: dict[object, ForgedPackage] = {}

    def signers(self, victim: Victim, role: KeyRole) -> Signers:
        """Keys of the trusted algorithms under the trusted ids, so that a verifier must run."""
        with self._lock:
            if role not in self._signers:
                root = self._recorder.latest_root(victim, role.repository)
                trusted = authority(root, role.role, ALGORITHMS).keys
                self._signers[role] = {
                    name: self._key(key.algorithm) for name, key in trusted.items()
                }
            return self._signers[role]

    def store_payload(self, chunks: Iterable[bytes]) -> Path:
        with self._lock:
            self._folder.mkdir(parents=True, exist_ok=True)
            received = self._folder / "received"
            write_atomically(received, chunks)
            return received.replace(self._folder / sha256_of(file_chunks(received)))

    def payload(self, sha256: str) -> Path:
        if not (path := self._folder / sha256).exists():
            raise NotFound(f"no payload with the hash {sha256} was uploaded")
        return path

    def package(self, recipe: object, name: str, write: Callable[[Path], object]) -> ForgedPackage:
        """Have `write` make a package, once for all the victims that share a `recipe`."""
        with self._lock:
            if recipe not in self._packages:
                self._folder.mkdir(parents=True, exist_ok=True)
                path = self._folder / f"package-{len(self._packages)}"
                write(path)
                self._packages[recipe] = ForgedPackage(
                    path, Target.of_package(name, file_chunks(path))
                )
            return self._packages[recipe]

    def _key(self, algorithm: Algorithm) -> PrivateKey:
        if algorithm not in self._keys:
            self._keys[algorithm] = simulation_key(algorithm, holder=-1)
        return self._keys[algorithm]
