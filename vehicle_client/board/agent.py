"""One ECU's agent, put together from its settings and its folder."""

import fcntl
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from pydantic import BaseModel

from ota_core.errors import InvalidInput, Unavailable, suggest
from ota_core.io.files import PRIVATE, make_folder
from ota_core.io.http import Connections
from ota_core.uptane.enrolment import ProvisionedEcu
from ota_core.uptane.layout import VEHICLE_HEADER
from ota_core.uptane.routes import Routes
from vehicle_client.board.files import FileSlots, FolderDownloads, FolderStorage
from vehicle_client.board.hooks import CommandHooks
from vehicle_client.board.link import HttpLink
from vehicle_client.board.settings import AgentSettings
from vehicle_client.ecu.checks import Ecu
from vehicle_client.ecu.state import EcuConfig, VerificationMode
from vehicle_client.ports import Hardware
from vehicle_client.primary.update import Primary
from vehicle_client.records import read_record
from vehicle_client.uplink.http_transport import HttpTransport, dateless_tls
from vehicle_client.uplink.requests import Server, Uplink

_RECORD = "vehicle.json"


class EnrolmentRecord(BaseModel):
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
    def __init__(self, settings: AgentSettings, environment: Mapping[str, str]) -> None:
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

    def keep(self, enrolment: EnrolmentRecord) -> None:
        self.storage.write(_RECORD, enrolment.model_dump_json().encode())

    def enrolment(self) -> EnrolmentRecord:
        if self.storage.read(_RECORD) is None:
            folder = self.settings.state_dir
            raise InvalidInput(f"{folder} holds no ECU: run `pqota-vehicle provision` first")
        return read_record(EnrolmentRecord, self.storage, _RECORD)

    def ecu(self) -> Ecu:
        enrolment, verification = self.enrolment(), self.settings.verification
        own = enrolment.own
        if own.primary and verification is not VerificationMode.FULL:
            raise InvalidInput("a Primary always does full verification")
        config = EcuConfig(
            enrolment.vehicle,
            own.id,
            own.hardware,
            verification,
            self.settings.known_algorithms,
            self.settings.metadata_limit,
            self.settings.encryption,
        )
        return Ecu(config, self.hardware)

    @contextmanager
    def primary(self, enrolment: EnrolmentRecord | None = None) -> Iterator[Primary]:
        """With connections of its own, since idle ones do not last from one poll to the next."""
        enrolment, settings = enrolment or self.enrolment(), self.settings.server
        with Connections(dateless_tls(enrolment.ca_certificate), through_proxy=True) as connections:
            headers = {VEHICLE_HEADER: enrolment.vehicle}
            server, *mirrors = (
                Server(
                    HttpTransport(connections, url, headers, stall_seconds=settings.stall_seconds),
                    time.monotonic,
                )
                for url in (settings.url or enrolment.url, *settings.mirrors)
            )
            yield Primary(
                self.ecu(),
                self.storage,
                FolderDownloads(self.settings.downloads_dir),
                Uplink(Routes(enrolment.program, enrolment.vehicle), server, mirrors),
                self._links(enrolment),
            )

    def _links(self, enrolment: EnrolmentRecord) -> dict[str, HttpLink]:
        secondaries = [ecu for ecu in enrolment.ecus if not ecu.primary]
        urls: dict[str, str] = {}
        for name, url in self.settings.secondaries.items():
            if urls.setdefault(known := named_ecu(name, secondaries).id, url) != url:
                raise InvalidInput(f"[secondaries] gives two addresses for {known}")
        if missing := [ecu for ecu in secondaries if ecu.id not in urls]:
            line = f'"{missing[0].id}" = "http://HOST:PORT"'
            raise InvalidInput(f"the settings need an address under [secondaries]: {line}")
        return {name: HttpLink(url, enrolment.link_key) for name, url in urls.items()}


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
