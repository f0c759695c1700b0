"""One ECU's agent, put together from its settings and its folder."""

import fcntl
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from pydantic import BaseModel

from ota_core.errors import InvalidInput, Unavailable, suggest
from ota_core.files import PRIVATE, make_folder
from ota_core.uptane.enrolment import ProvisionedEcu
from ota_core.uptane.layout import VEHICLE_HEADER, Routes
from vehicle_client.board.files import FileSlots, FolderDownloads, FolderStorage
from vehicle_client.board.hooks import CommandHooks
from vehicle_client.board.link import HttpLink
from vehicle_client.board.settings import Settings
from vehicle_client.ecu import Ecu
from vehicle_client.http_transport import HttpTransport, dateless_tls, new_connections
from vehicle_client.ports import Hardware
from vehicle_client.primary import Primary
from vehicle_client.records import read_record
from vehicle_client.state import EcuConfig, Verification
from vehicle_client.uplink import Server, Uplink

_RECORD = "vehicle.json"


class Membership(BaseModel):
    """What an ECU keeps of its provisioning file. The token is not among it."""

    format: Literal[1] = 1
    program: str
    vehicle: str
    url: str
    ca_certificate: str | None
    link_key: str
    ecus: list[ProvisionedEcu]
    own: ProvisionedEcu


class Agent:
    def __init__(self, settings: Settings, environment: Mapping[str, str]) -> None:
        self.settings = settings
        self.storage = FolderStorage(settings.state_dir)
        self.hardware = Hardware(
            self.storage,
            FolderStorage(settings.fuses_path),
            FileSlots(settings.slot_paths, settings.downloads_dir),
            CommandHooks(settings, self.storage, environment),
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The kernel lets go of the lock however the agent ends."""
        make_folder(self.settings.state_dir)
        # Private, since whoever can open it can hold it.
        descriptor = os.open(self.settings.state_dir / "lock", os.O_WRONLY | os.O_CREAT, PRIVATE)
        with os.fdopen(descriptor, "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                folder = self.settings.state_dir
                raise Unavailable(f"another pqota-vehicle is using {folder}") from None
            for draft in self.settings.state_dir.rglob(".*.draft"):  # left by a power cut
                draft.unlink()
            yield

    def keep(self, membership: Membership) -> None:
        self.storage.write(_RECORD, membership.model_dump_json().encode())

    def membership(self) -> Membership:
        if self.storage.read(_RECORD) is None:
            folder = self.settings.state_dir
            raise InvalidInput(f"{folder} holds no ECU: run `pqota-vehicle provision` first")
        return read_record(Membership, self.storage, _RECORD)

    def ecu(self) -> Ecu:
        membership, verification = self.membership(), self.settings.verification
        own = membership.own
        if own.primary and verification is not Verification.FULL:
            raise InvalidInput("a Primary always does full verification")
        config = EcuConfig(
            membership.vehicle,
            own.id,
            own.hardware,
            verification,
            self.settings.known_algorithms,
            self.settings.metadata_limit,
            self.settings.encryption,
        )
        return Ecu(config, self.hardware)

    @contextmanager
    def primary(self, membership: Membership | None = None) -> Iterator[Primary]:
        """With connections of its own, since idle ones do not last from one poll to the next."""
        membership, settings = membership or self.membership(), self.settings.server
        with new_connections(dateless_tls(membership.ca_certificate)) as connections:
            headers = {VEHICLE_HEADER: membership.vehicle}
            server, *mirrors = (
                Server(
                    HttpTransport(connections, url, headers, stall_seconds=settings.stall_seconds),
                    time.monotonic,
                )
                for url in (settings.url or membership.url, *settings.mirrors)
            )
            yield Primary(
                self.ecu(),
                self.storage,
                FolderDownloads(self.settings.downloads_dir),
                Uplink(Routes(membership.program, membership.vehicle), server, mirrors),
                self._links(membership),
            )

    def _links(self, membership: Membership) -> dict[str, HttpLink]:
        secondaries = [ecu for ecu in membership.ecus if not ecu.primary]
        urls: dict[str, str] = {}
        for name, url in self.settings.secondaries.items():
            if urls.setdefault(known := named_ecu(name, secondaries).id, url) != url:
                raise InvalidInput(f"[secondaries] gives two addresses for {known}")
        if missing := [ecu for ecu in secondaries if ecu.id not in urls]:
            line = f'"{missing[0].id}" = "http://HOST:PORT"'
            raise InvalidInput(f"the settings need an address under [secondaries]: {line}")
        return {name: HttpLink(url, membership.link_key) for name, url in urls.items()}


def named_ecu(name: str | None, ecus: list[ProvisionedEcu]) -> ProvisionedEcu:
    """By id or, if it is the only one, by hardware. Unnamed, it is the Primary."""
    found = [
        ecu
        for ecu in ecus
        if (ecu.primary if name is None else name.strip() in (ecu.id.strip(), ecu.hardware.strip()))
    ]
    if len(found) != 1:
        hint = suggest(name or "", (ecu.id for ecu in ecus))
        raise InvalidInput(f"{name!r} does not name exactly one ECU that fits; {hint}")
    return found[0]
