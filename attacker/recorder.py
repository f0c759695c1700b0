"""What an attacker on the path learns about one program, by listening and by asking."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from tuf.api.metadata import Root, Snapshot, Targets, Timestamp

from ota_core.errors import Unavailable
from ota_core.files import draft_of, write_chunks
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.layout import MetadataName, Repository, Role, Routes
from ota_core.uptane.messages import EcuReport, VehicleManifest
from ota_core.uptane.metadata import listed_targets, parse
from ota_core.uptane.targets import Target, entries
from ota_service.relay import Reply, Upstream, VehicleRequest


@dataclass(frozen=True)
class CheckIn:
    """Both repositories' metadata as they stood at one check-in, by path."""

    files: dict[str, bytes]
    directed: list[Target]


@dataclass
class Victim:
    routes: Routes
    reports: list[EcuReport] = field(default_factory=list)
    timestamp: Timestamp | None = None  # the Director's latest
    check_ins: list[CheckIn] = field(default_factory=list)  # one for each change, oldest first

    @property
    def directed(self) -> list[Target]:
        return self.check_ins[-1].directed if self.check_ins else []


class Recorder:
    def __init__(self, program: str, folder: Path, upstream: Upstream) -> None:
        self._program = program
        self._folder = folder
        self._upstream = upstream
        self._fetching = threading.Lock()
        self.victims: dict[str, Victim] = {}

    def saw_manifest(self, vehicle: str, data: bytes) -> None:
        envelopes = VehicleManifest.read_unverified(Envelope.parse(data)).report_envelopes()
        self._victim(vehicle).reports = [EcuReport.read_unverified(item) for item in envelopes]

    def saw_director_timestamp(self, vehicle: str, data: bytes) -> None:
        victim = self._victim(vehicle)
        earlier, timestamp = victim.timestamp, parse(Timestamp, data).signed
        if earlier is None or earlier.snapshot_meta != timestamp.snapshot_meta:
            files, directed = self._follow(victim.routes, Repository.DIRECTOR, data)
            if not victim.check_ins or directed != victim.directed:
                self._capture(victim, files, directed)
        victim.timestamp = timestamp

    def package(self, target: Target) -> Path:
        return self._folder / target.sha256

    def latest_root(self, victim: Victim, repository: Repository) -> Root:
        def path(version: int) -> str:
            return victim.routes.metadata(repository, MetadataName(Role.ROOT, version))

        root = parse(Root, self._get(path(1)).read())
        while (reply := self._ask(path(root.version + 1))).status == 200:
            root = parse(Root, reply.read())
        reply.read()
        return root.signed

    def _capture(self, victim: Victim, files: dict[str, bytes], directed: list[Target]) -> None:
        routes = victim.routes
        timestamp = self._get(routes.metadata(Repository.IMAGE, MetadataName(Role.TIMESTAMP)))
        image_files, _ = self._follow(routes, Repository.IMAGE, timestamp.read())
        with self._fetching:
            self._folder.mkdir(parents=True, exist_ok=True)
            for target in directed:
                if not self.package(target).exists():
                    with draft_of(self.package(target)) as draft:
                        write_chunks(draft, self._get(routes.target(target.file_name)).chunks)
        victim.check_ins.append(CheckIn(files | image_files, directed))

    def _follow(
        self, routes: Routes, repository: Repository, timestamp: bytes
    ) -> tuple[dict[str, bytes], list[Target]]:
        """Fetch the Snapshot and Targets that a Timestamp leads to."""
        files = {routes.metadata(repository, MetadataName(Role.TIMESTAMP)): timestamp}

        def fetch(role: Role, version: int) -> bytes:
            path = routes.metadata(repository, MetadataName(role, version))
            files[path] = self._get(path).read()
            return files[path]

        listed = parse(Timestamp, timestamp).signed.snapshot_meta
        listed = listed_targets(parse(Snapshot, fetch(Role.SNAPSHOT, listed.version)).signed)
        return files, entries(parse(Targets, fetch(Role.TARGETS, listed.version)).signed)

    def _victim(self, vehicle: str) -> Victim:
        return self.victims.setdefault(vehicle, Victim(Routes(self._program, vehicle)))

    def _ask(self, path: str) -> Reply:
        return self._upstream.forward(VehicleRequest.parse("GET", path))

    def _get(self, path: str) -> Reply:
        reply = self._ask(path)
        if reply.status != 200:
            raise Unavailable(f"HTTP status {reply.status} for {path}: {reply.read()[:200]!r}")
        return reply
