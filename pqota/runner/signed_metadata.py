"""A program's signed metadata, byte for byte as its repositories serve it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count

from tuf.api.metadata import Snapshot, Timestamp

from ota_core.uptane.layout import MetadataName, Repository, Role, Routes
from ota_core.uptane.metadata import listed_targets, parse
from ota_service.client.service import ServiceClient
from ota_service.messages.errors import NotFound

_Fetch = Callable[[MetadataName], bytes]
_Files = Iterator[tuple[MetadataName, bytes]]


def signed_metadata(
    repository: ServiceClient, program: str, vehicles: Sequence[str]
) -> dict[str, bytes]:
    """Both Root chains, the Image repository's latest files, and the Director's for `vehicles`."""

    def fetcher(source: Repository, vehicle: str) -> _Fetch:
        return lambda name: repository.send("GET", Routes(program, vehicle).metadata(source, name))

    files: dict[str, bytes] = {}
    for source in Repository:
        files |= {f"{source}/{name}": data for name, data in _roots(fetcher(source, vehicles[0]))}
    files |= {f"image/{name}": data for name, data in _latest(fetcher(Repository.IMAGE, ""))}
    for vehicle in vehicles:
        with suppress(NotFound):  # the Director may never have accepted its manifest
            latest = _latest(fetcher(Repository.DIRECTOR, vehicle))
            files |= {f"director/{vehicle}/{name}": data for name, data in latest}
    return files


def _roots(fetch: _Fetch) -> _Files:
    for version in count(1):
        name = MetadataName(Role.ROOT, version)
        try:
            yield name, fetch(name)
        except NotFound:
            return


def _latest(fetch: _Fetch) -> _Files:
    name = MetadataName(Role.TIMESTAMP)
    yield name, (data := fetch(name))
    name = MetadataName(Role.SNAPSHOT, parse(Timestamp, data).signed.snapshot_meta.version)
    yield name, (data := fetch(name))
    name = MetadataName(Role.TARGETS, listed_targets(parse(Snapshot, data).signed).version)
    yield name, fetch(name)
