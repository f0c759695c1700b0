"""The agent's trust code as a client of any TUF 1.0 repository."""

import hashlib
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from tuf.api.metadata import TargetFile

from ota_core.errors import InvalidInput, Rejected, Unavailable, concerning
from ota_core.io.files import write_atomically
from ota_core.io.streams import file_chunks
from ota_core.uptane.layout import MetadataName, Role
from ota_core.uptane.targets import checked_against, require_match
from ota_core.uptane.trust import Trust
from vehicle_client.metadata.trust_store import MetadataFolder, TrustStore
from vehicle_client.uplink.requests import Server, SpeedFloor

_ROOT = MetadataName(Role.ROOT)
_MAX_FILE_NAME = 255


def initialise(folder: MetadataFolder, root: bytes) -> None:
    """The Root is taken on trust here, and checked whenever it is used."""
    folder.write(_ROOT, root)


class TufClient:
    """Making one refreshes the top-level metadata."""

    def __init__(self, folder: MetadataFolder, metadata: Server, now: datetime) -> None:
        root = folder.read(_ROOT)
        if root is None:
            raise InvalidInput("the metadata folder has no root.json: run init first")
        self._server = metadata
        self._now = now
        with concerning("the trusted root.json"):
            self._store = TrustStore("TUF", folder, Trust.first(root), remembers_targets=False)
        self._store.follow_roots(self._fetch, lambda accepted: folder.write(_ROOT, accepted.data))
        self._listing = self._store.refresh(self._fetch, now)

    def download(self, name: str, targets: Server, folder: Path) -> Path:
        if name.encode(errors="replace").decode() != name:
            raise InvalidInput(f"the target name {name!r} is not UTF-8")
        entry = self._store.find(self._fetch, self._now, self._listing, name, hardware=None)
        if entry is None:
            raise Unavailable(f"the repository does not list the target {name!r}")
        path = folder / _file_name(name)
        if not _is_held(path, entry):
            hashed = self._store.trust.root.signed.consistent_snapshot
            location = "/" + quote(entry.get_prefixed_paths()[0] if hashed else name)
            folder.mkdir(parents=True, exist_ok=True)
            with (
                concerning(name),
                targets.download(location, 0, SpeedFloor(targets.stopwatch)) as part,
            ):
                write_atomically(path, checked_against(part.chunks, entry.length, entry.hashes))
        return path

    def _fetch(self, name: MetadataName, limit: int) -> bytes | None:
        return self._server.get(f"/{name}", limit)


def _file_name(target: str) -> str:
    """One flat name, so that no target can be written outside the folder, or over another."""
    flat = quote(target, safe="")
    if not 0 < len(flat) <= _MAX_FILE_NAME:
        return f"sha256={hashlib.sha256(target.encode()).hexdigest()}"  # `quote` leaves no "="
    return flat.replace(".", "%2E") if flat in (".", "..") else flat


def _is_held(path: Path, entry: TargetFile) -> bool:
    try:
        require_match(file_chunks(path), entry.length, entry.hashes)
    except (Rejected, FileNotFoundError):
        return False
    return True
