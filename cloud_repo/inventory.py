"""The inventory (5.3.2.2): which ECUs each vehicle has, what they should run, and what they do."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError

from cloud_repo.api import Assignment, EcuStatus, Enrolment, NewEcu, VehicleStatus
from cloud_repo.programs import Program, Programs
from cloud_repo.shelf import Shelf
from cloud_repo.tables import EcuRow, RejectionRow, VehicleRow
from ota_core.errors import InvalidInput
from ota_core.image import Image
from ota_core.keys import PublicKey
from ota_core.uptane.layout import Repository
from ota_core.uptane.messages import Rejection
from ota_core.uptane.targets import Target
from ota_core.uptane.tuf_keys import key_id
from ota_service.errors import Conflict, NotFound


class Inventory:
    def __init__(self, programs: Programs) -> None:
        self._programs = programs

    def enrol(self, program_id: str, enrolment: Enrolment) -> None:
        """Add all of these vehicles, or none."""
        with self._programs.writing(program_id, exclusive=False) as program:
            published = Shelf(program, Repository.IMAGE).listed_targets()
            vehicles = [VehicleRow(program=program.id, id=new.id) for new in enrolment.vehicles]
            ecus = [
                _ecu_row(program, vehicle.id, ecu, published)
                for vehicle in enrolment.vehicles
                for ecu in vehicle.ecus
            ]
            try:
                for rows in (vehicles, ecus):
                    program.session.add_all(rows)
                    program.session.flush()
            except IntegrityError:
                raise Conflict("a vehicle id, ECU id or identity key is already in use") from None

    def assign(self, program_id: str, assignment: Assignment) -> None:
        with self._programs.writing(program_id, exclusive=True) as program:
            published = Shelf(program, Repository.IMAGE).listed_targets()
            target = _published(published, assignment.image)
            known = program.session.scalars(
                select(VehicleRow.id)
                .filter_by(program=program.id)
                .where(VehicleRow.id.in_(assignment.vehicles))
            )
            if unknown := set(assignment.vehicles) - set(known):
                raise NotFound(f"there is no vehicle {min(unknown)!r}")
            program.session.execute(
                update(EcuRow)
                .filter_by(program=program.id)
                .where(EcuRow.vehicle.in_(assignment.vehicles))
                .where(EcuRow.hardware.in_(target.hardware_ids))
                .values(assigned=assignment.image)
            )

    def status(self, program_id: str, vehicle_id: str) -> VehicleStatus:
        with self._programs.reading(program_id) as program:
            vehicle, ecus = load_vehicle(program, vehicle_id, lock=False)
            seen = vehicle.last_seen
            return VehicleStatus(
                id=vehicle.id,
                last_seen=None if seen is None else datetime.fromtimestamp(seen, UTC),
                ecus=[_ecu_status(program, ecu) for ecu in ecus],
            )


def load_vehicle(
    program: Program, vehicle_id: str, *, lock: bool
) -> tuple[VehicleRow, Sequence[EcuRow]]:
    vehicle = program.session.get(
        VehicleRow, (program.id, vehicle_id), with_for_update=lock or None
    )
    if vehicle is None:
        raise NotFound(f"there is no vehicle {vehicle_id!r}")
    ecus = select(EcuRow).filter_by(program=program.id, vehicle=vehicle_id).order_by(EcuRow.id)
    return vehicle, program.session.scalars(ecus).all()


def _published(published: dict[str, Target], name: str) -> Target:
    if name not in published:
        raise NotFound(f"no image is published as {name!r}")
    return published[name]


def _ecu_row(program: Program, vehicle: str, ecu: NewEcu, published: dict[str, Target]) -> EcuRow:
    if ecu.runs and ecu.hardware not in _published(published, ecu.runs).hardware_ids:
        raise InvalidInput(f"{ecu.runs!r} is not an image for {ecu.hardware!r}")
    keys = [PublicKey.from_pem(pem) for pem in ecu.public_keys]
    return EcuRow(
        program=program.id,
        id=ecu.id,
        vehicle=vehicle,
        hardware=ecu.hardware,
        is_primary=ecu.primary,
        key_ids=" ".join(sorted(key_id(key) for key in keys)),
        public_keys=[key.to_pem() for key in keys],
        assigned=ecu.runs,
        report_counter=0,
    )


def _ecu_status(program: Program, ecu: EcuRow) -> EcuStatus:
    rejections = program.session.scalars(
        select(RejectionRow)
        .filter_by(program=program.id, ecu=ecu.id)
        .order_by(RejectionRow.report_counter)
    )
    return EcuStatus(
        id=ecu.id,
        hardware=ecu.hardware,
        primary=ecu.is_primary,
        assigned=ecu.assigned,
        installed=Image(**ecu.installed) if ecu.installed else None,
        rejections=[Rejection.model_validate(row, from_attributes=True) for row in rejections],
    )
