"""One ECU's agent, put together from its settings and its folder."""

import fcntl
import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from pydantic import BaseModel

from ota_core.algorithms import Suite
from ota_core.errors import InvalidInput, Unavailable, suggest
from ota_core.files import make_folder
from ota_core.uptane.enrolment import EnrolmentRequest, ProvisionedEcu, ProvisioningFile
from ota_core.uptane.layout import VEHICLE_HEADER, Routes
from vehicle_client.board.files import FileSlots, FolderDownloads, FolderStorage
from vehicle_client.board.hooks import CommandHooks
from vehicle_client.board.link import HttpLink
from vehicle_client.board.settings import Settings
from vehicle_client.ecu import Ecu
from vehicle_client.http_transport import HttpTransport, dateless_tls, new_connections
from vehicle_client.members import LinkedSecondary
from vehicle_client.ports import Hardware
from vehicle_client.primary import Primary
from vehicle_client.provisioning import identity_suite, provision
from vehicle_client.records import read_record
from vehicle_client.state import EcuConfig, StateRecord, Verification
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
        self._hardware = Hardware(
            self.storage,
            FolderStorage(settings.fuses_path),
            FileSlots(settings.slot_paths, settings.downloads_dir),
            CommandHooks(settings, self.storage, environment),
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The kernel lets go of the lock however the agent ends."""
        make_folder(self.settings.state_dir)
        with (self.settings.state_dir / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                folder = self.settings.state_dir
                raise Unavailable(f"another pqota-vehicle is using {folder}") from None
            for draft in self.settings.state_dir.rglob(".*.draft"):  # left by a power cut
                draft.unlink()
            yield

    def provision(self, file: ProvisioningFile) -> Membership:
        """Safe to repeat. An ECU that has its identity keeps it, and its fuses."""
        membership = Membership(
            **file.model_dump(include={"program", "vehicle", "url", "ca_certificate", "ecus"}),
            link_key=hashlib.sha256(f"pqota link\0{file.token}".encode()).hexdigest(),
            own=named_ecu(self.settings.ecu, file.ecus),
        )
        is_new = not StateRecord.exists(self.storage)
        if not is_new:
            known = self.membership()
            if (known.program, known.own) != (membership.program, membership.own):
                raise InvalidInput(f"this ECU is already provisioned as {known.own.id}")
        self.storage.write(_RECORD, membership.model_dump_json().encode())
        if is_new:
            provision(
                self._hardware, file.metadata, file.time, identity_suite(Suite.parse(file.suite))
            )
        return membership

    def enrol(self, token: str) -> None:
        """Spend the token on the public keys of every ECU in the vehicle."""
        with self.primary() as primary:
            keys = {primary.ecu.config.id: [key.public.to_pem() for key in primary.ecu.identity]}
            for name, link in primary.secondaries.items():
                keys[name] = LinkedSecondary(name, link, primary.ecu).public_keys()
            request = EnrolmentRequest(token=token, public_keys=keys).model_dump_json()
            primary.uplink.server.post(primary.uplink.routes.enrolment, request.encode())

    def membership(self) -> Membership:
        return read_record(Membership, self.storage, _RECORD)

    def ecu(self) -> Ecu:
        membership, verification = self.membership(), self.settings.verification
        own = membership.own
        if own.primary and verification is not Verification.FULL:
            raise InvalidInput("a Primary always does full verification")
        return Ecu(
            EcuConfig(membership.vehicle, own.id, own.hardware, verification), self._hardware
        )

    @contextmanager
    def primary(self) -> Iterator[Primary]:
        """With connections of its own, since idle ones do not last from one poll to the next."""
        membership, settings = self.membership(), self.settings.server
        if not membership.own.primary:
            raise InvalidInput(f"{membership.own.id} is a Secondary: its Primary updates it")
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
        urls = {
            named_ecu(name, secondaries).id: url for name, url in self.settings.secondaries.items()
        }
        if missing := [ecu for ecu in secondaries if ecu.id not in urls]:
            raise InvalidInput(
                f'the settings need an address under [secondaries]: "{missing[0].id}" = "http://…"'
            )
        return {name: HttpLink(url, membership.link_key) for name, url in urls.items()}


def named_ecu(name: str | None, ecus: list[ProvisionedEcu]) -> ProvisionedEcu:
    """By id or, if it is the only one, by hardware. Unnamed, it is the Primary."""
    found = [
        ecu for ecu in ecus if (ecu.primary if name is None else name in (ecu.id, ecu.hardware))
    ]
    if len(found) != 1:
        hint = suggest(name or "", (ecu.id for ecu in ecus))
        raise InvalidInput(f"{name!r} does not name one such ECU of this vehicle; {hint}")
    return found[0]
