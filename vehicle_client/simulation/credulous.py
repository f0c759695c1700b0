"""Reading a repository with no check at all: no signature, no size cap, no speed floor."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import IO

from tuf.api.metadata import Snapshot, Targets, Timestamp

from ota_core.errors import Unavailable
from ota_core.io.streams import CHUNK_SIZE
from ota_core.uptane.layout import MetadataName, Repository, Role
from ota_core.uptane.metadata import parse
from ota_core.uptane.targets import Target, entries
from vehicle_client.uplink.requests import SpeedFloor, Uplink


class CredulousUplink:
    def __init__(self, uplink: Uplink) -> None:
        self.uplink = replace(uplink, server=replace(uplink.server, stopwatch=lambda: 0))

    def listing(self, repository: Repository) -> dict[MetadataName, bytes]:
        """Timestamp, Snapshot and every Targets, by their unversioned names."""
        timestamp = self._required(repository, Role.TIMESTAMP, None)
        listed = parse(Timestamp, timestamp).signed.snapshot_meta
        snapshot = self._required(repository, Role.SNAPSHOT, listed.version)
        files = {MetadataName(Role.TIMESTAMP): timestamp, MetadataName(Role.SNAPSHOT): snapshot}
        for name, listed in parse(Snapshot, snapshot).signed.meta.items():
            role = name.removesuffix(".json")
            files[MetadataName(role)] = self._required(repository, role, listed.version)
        return files

    def roots_after(self, repository: Repository, version: int) -> dict[MetadataName, bytes]:
        roots = {}
        for name in (MetadataName(Role.ROOT, later) for later in count(version + 1)):
            if (data := self.uplink.metadata(repository, name, sys.maxsize)) is None:
                break
            roots[name] = data
        return roots

    def download(self, target: Target, file: IO[bytes]) -> Iterator[bytes]:
        """All that the server sends goes to `file`, and is then read back."""
        server, path = self.uplink.server, self.uplink.routes.target(target.file_name)
        with server.download(path, 0, SpeedFloor(server.stopwatch)) as part:
            file.writelines(part.chunks)
        file.seek(0)
        return iter(lambda: file.read(CHUNK_SIZE), b"")

    def _required(self, repository: Repository, role: str, version: int | None) -> bytes:
        name = MetadataName(role, version)
        if (data := self.uplink.metadata(repository, name, sys.maxsize)) is None:
            raise Unavailable(f"the {repository.title()} repository has no {name}")
        return data


def directed(listing: dict[MetadataName, bytes]) -> list[Target]:
    return entries(parse(Targets, listing[MetadataName(Role.TARGETS)]).signed)
