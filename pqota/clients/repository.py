"""Calling the repository."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count

from tuf.api.metadata import Snapshot, Timestamp

from cloud_repo.api import AuditEntry, VehicleFlag, VehicleStatus
from cloud_repo.campaigns.api import CampaignMember, MemberState
from cloud_repo.routes import RepositoryApi
from cloud_repo.simulation.routes import RepositorySimulationApi
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.layout import MetadataName, Repository, Role
from ota_core.uptane.messages import TimeAttestation, TimeRequest
from ota_core.uptane.metadata import listed_targets, parse
from ota_core.uptane.routes import Routes
from ota_service.messages.errors import NotFound

_Fetch = Callable[[MetadataName], bytes]
_Files = Iterator[tuple[MetadataName, bytes]]


class RepositoryClient(RepositoryApi, RepositorySimulationApi):
    """Only a simulation's stack has the routes of the second."""

    def all_vehicles(
        self, program: str, flag: VehicleFlag | None = None
    ) -> Iterator[VehicleStatus]:
        after = None
        while page := self.list_vehicles(program, after, flag).vehicles:
            yield from page
            after = page[-1].id

    def all_campaign_vehicles(
        self, program: str, campaign: str, state: MemberState | None
    ) -> Iterator[CampaignMember]:
        after = None
        while page := self.campaign_vehicles(program, campaign, state, after).vehicles:
            yield from page
            after = page[-1].vehicle

    def all_audit_entries(self, program: str, after: int) -> Iterator[AuditEntry]:
        while page := self.audit_log(program, after).entries:
            yield from page
            after = page[-1].number

    def time(self, program: str) -> datetime:
        request = TimeRequest(nonces=[secrets.token_hex(16)])
        reply = self.channel.send("POST", Routes(program, "").time, request)
        return TimeAttestation.read_unverified(Envelope.parse(reply)).time

    def signed_metadata(self, program: str, vehicles: Sequence[str]) -> dict[str, bytes]:
        """Both Root chains, the latest Image files, and the Director's for `vehicles`."""

        def fetcher(source: Repository, vehicle: str) -> _Fetch:
            routes = Routes(program, vehicle)
            return lambda name: self.channel.send("GET", routes.metadata(source, name))

        files: dict[str, bytes] = {}
        for source in Repository:
            roots = _roots(fetcher(source, vehicles[0]))
            files |= {f"{source}/{name}": data for name, data in roots}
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
