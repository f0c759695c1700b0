"""The operator's tasks, as calls to the signer and the repository."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from cloud_repo.api import (
    Assigned,
    Assignment,
    AuditEntry,
    AuditPage,
    Expiries,
    History,
    ImageList,
    ProgramList,
    ProgramSummary,
    Provisions,
    Readmission,
    Recipients,
    Registration,
    Retirement,
    Revocation,
    VehiclePage,
    VehicleStatus,
)
from oem_signer.api import Endorsements, ImageDetails, RootChange, Rotation
from oem_signer.holders import Proposal
from ota_core.config.fields import check_hardware_id, check_name, first_problem
from ota_core.errors import InvalidInput, Unavailable, suggest
from ota_core.io.inputs import check_firmware
from ota_core.io.streams import file_chunks
from ota_core.package.encryption import Kem
from ota_core.uptane.enrolment import ProvisionedEcu, ProvisioningFile
from ota_core.uptane.targets import Target
from ota_service.client.service import ServiceClient
from ota_service.messages.errors import Conflict, NotFound
from ota_service.messages.limits import MAX_IMAGE_BYTES
from ota_service.messages.programs import Message, NewProgram, OnlineKeys, RotationReport
from ota_service.messages.vehicle_port import Announcement
from pqota.scenario.ecu_ids import ecu_ids
from pqota.scenario.model.key_sets import IDENTITY, roles_named

_PROGRAMS = "/v1/programs"


@dataclass(frozen=True)
class Operator:
    signer: ServiceClient
    repository: ServiceClient
    attacker: ServiceClient | None
    announcement: Path | None

    def create_program(self, name: str, suite: str | None) -> tuple[str, bool]:
        """Do whichever half is missing. Return the suite, and whether anything was."""
        with users_values():
            program = NewProgram(id=name) if suite is None else NewProgram(id=name, suite=suite)
        try:
            keys = self.repository.ask(OnlineKeys, "GET", f"{program_path(name)}/keys")
        except NotFound:
            keys = self.repository.ask(OnlineKeys, "POST", _PROGRAMS, program)
        if suite is not None and keys.suite != program.suite:
            raise Conflict(f"there is already a program {name!r}, which signs with {keys.suite}")
        try:
            self.renew(name)  # which pushes all that the signer has signed
        except NotFound:
            self.signer.send("POST", _PROGRAMS, NewProgram(id=name, suite=keys.suite))
            return keys.suite, True
        return keys.suite, False

    def programs(self) -> list[ProgramSummary]:
        listed = self.repository.ask(ProgramList, "GET", _PROGRAMS).programs
        return [program for program in listed if not program.simulated]

    def enrol(
        self, program: str, vehicle: str, hardware: Sequence[str], port: Announcement | None = None
    ) -> ProvisioningFile:
        """The first of `hardware` is the Primary's. `port` is from `ready_to_enrol`."""
        with users_values():
            order = Registration(ecus=provisioned_ecus(check_name(vehicle), hardware))
        port = port or self.ready_to_enrol(program)
        return self._provision(program, vehicle, port, order.ecus, "registration", order)

    def ready_to_enrol(self, program: str) -> Announcement:
        """All that could fail comes first, since a new token voids any earlier one."""
        port = self._vehicle_port()
        self.renew(program)
        return port

    def readmit(self, program: str, vehicle: str, chosen: Sequence[str]) -> ProvisioningFile:
        """`chosen` are ECU ids or hardware ids; none stands for all."""
        ecus = self.vehicle(program, vehicle).ecus
        known = [name for ecu in ecus for name in (ecu.id, ecu.hardware)]
        if unknown := [name for name in chosen if name not in known]:
            raise NotFound(f"{vehicle} has no ECU {unknown[0]!r}; {suggest(unknown[0], known)}")
        ids = [ecu.id for ecu in ecus if not chosen or {ecu.id, ecu.hardware} & set(chosen)]
        listed = [ProvisionedEcu.model_validate(ecu, from_attributes=True) for ecu in ecus]
        port, order = self.ready_to_enrol(program), Readmission(ecus=ids)
        return self._provision(program, vehicle, port, listed, "readmission", order)

    def vehicle(self, program: str, vehicle: str) -> VehicleStatus:
        path = f"{program_path(program)}/vehicles/{check_name(vehicle)}"
        return self.repository.ask(VehicleStatus, "GET", path)

    def vehicles(self, program: str) -> Iterator[VehicleStatus]:
        first = path = f"{program_path(program)}/vehicles"
        while page := self.repository.ask(VehiclePage, "GET", path).vehicles:
            yield from page
            path = f"{first}?after={page[-1].id}"

    def publish(self, program: str, name: str, file: Path, **details: object) -> Target:
        check_firmware(file, MAX_IMAGE_BYTES)
        path = f"{program_path(program)}/images/{check_name(name)}"
        with users_values():
            query = ImageDetails.model_validate(details)
        self.renew(program)
        return Target.model_validate_json(self.signer.upload(path, file_chunks(file), query))

    def assign(self, program: str, images: Sequence[str], vehicles: Sequence[str]) -> Assigned:
        """Without `vehicles`, to the whole fleet."""
        with users_values():
            assignment = Assignment(images=list(images), vehicles=list(vehicles) or None)
        return self.repository.ask(
            Assigned, "POST", f"{program_path(program)}/assignments", assignment
        )

    def images(self, program: str) -> list[Target]:
        return self.repository.ask(ImageList, "GET", f"{program_path(program)}/images").images

    def recipients(self, program: str) -> dict[str, dict[Kem, int]]:
        return self.repository.ask(Recipients, "GET", f"{program_path(program)}/recipients").images

    def rotate(self, program: str, keys: Sequence[str], **options: object) -> RotationReport:
        with users_values():
            rotation = Rotation.model_validate(_chosen(keys) | options)
        self.renew(program)
        return self.signer.ask(
            RotationReport, "POST", f"{program_path(program)}/rotation", rotation
        )

    def propose_roots(self, program: str, keys: Sequence[str], **options: object) -> Proposal:
        with users_values():
            change = RootChange.model_validate(_chosen(keys) | options)
        self.renew(program)
        return self.signer.ask(Proposal, "PUT", f"{program_path(program)}/proposal", change)

    def publish_roots(self, program: str, **fields: object) -> RotationReport:
        with users_values():
            order = Endorsements.model_validate(fields)
        path = f"{program_path(program)}/proposal/endorsements"
        return self.signer.ask(RotationReport, "POST", path, order)

    def retire(self, program: str, vehicle: str, reason: str) -> None:
        with users_values():
            retirement = Retirement(reason=reason)
        path = f"{program_path(program)}/vehicles/{check_name(vehicle)}/retirement"
        self.repository.send("POST", path, retirement)

    def history(self, program: str, vehicle: str) -> History:
        path = f"{program_path(program)}/vehicles/{check_name(vehicle)}/history"
        return self.repository.ask(History, "GET", path)

    def expiries(self, program: str) -> Expiries:
        return self.repository.ask(Expiries, "GET", f"{program_path(program)}/expiry")

    def audit_log(self, program: str, after: int) -> Iterator[AuditEntry]:
        path = f"{program_path(program)}/audit"
        while page := self.repository.ask(AuditPage, "GET", f"{path}?after={after}").entries:
            yield from page
            after = page[-1].number

    def revoke_classical_identities(self, program: str, **options: bool) -> RotationReport:
        path = f"{program_path(program)}/identity-revocation"
        return self.repository.ask(RotationReport, "POST", path, Revocation(**options))

    def renew(self, program: str) -> None:
        """Nothing is handed to a vehicle under offline metadata that is about to expire."""
        try:
            self.signer.send("POST", f"{program_path(program)}/renewal")
        except NotFound:
            hint = f"make it with `pqota program create {program}`"
            raise NotFound(f"there is no program {program!r}; {hint}") from None

    def _provision(
        self,
        program: str,
        vehicle: str,
        port: Announcement,
        ecus: list[ProvisionedEcu],
        route: str,
        order: Message,
    ) -> ProvisioningFile:
        path = f"{program_path(program)}/vehicles/{vehicle}/{route}"
        provisions = self.repository.ask(Provisions, "POST", path, order)
        return ProvisioningFile(
            program=program, vehicle=vehicle, ecus=ecus, **dict(port), **dict(provisions)
        )

    def _vehicle_port(self) -> Announcement:
        if self.announcement is None or not self.announcement.exists():
            raise Unavailable(
                "the stack has no vehicle port; with Compose, set PQOTA_LISTEN=HOST:PORT "
                "and run `docker compose up -d --wait vehicle-port`"
            )
        try:
            return Announcement.model_validate_json(self.announcement.read_bytes())
        except ValidationError as error:
            raise Unavailable(f"{self.announcement}: {first_problem(error)}") from None


def program_path(program: str) -> str:
    return f"{_PROGRAMS}/{check_name(program)}"


def _chosen(keys: Sequence[str]) -> dict[str, object]:
    identities = IDENTITY in (word.strip().lower() for word in keys)
    return {"roles": roles_named(keys), "identities": identities}


def provisioned_ecus(vehicle: str, given: Sequence[str]) -> list[ProvisionedEcu]:
    hardware = [check_hardware_id(each) for each in given]
    return [
        ProvisionedEcu(id=name, hardware=hardware[index], primary=index == 0)
        for index, name in enumerate(ecu_ids(vehicle, hardware))
    ]


@contextmanager
def users_values() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InvalidInput(first_problem(error)) from None
