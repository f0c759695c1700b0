"""The inventory (5.3.2.2): what each vehicle's ECUs should run, and what they say they do."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import bindparam, select, update

from cloud_repo.api import (
    MAX_BATCH,
    Assigned,
    Assignment,
    EcuStatus,
    History,
    Retirement,
    UpdateState,
    VehiclePage,
    VehicleStatus,
)
from cloud_repo.images.catalogue import Catalogue
from cloud_repo.inventory import selection
from cloud_repo.inventory.history import history_of, remember
from cloud_repo.inventory.selection import EcuPosition
from cloud_repo.inventory.vehicles import (
    CampaignMembership,
    in_service,
    is_activated,
    load_vehicle,
    lock_vehicles,
    position_of,
)
from cloud_repo.programs.registry import Program, Programs
from cloud_repo.storage.statements import PROGRAM
from cloud_repo.storage.tables import EcuRow, FleetReleaseRow, RejectionRow, VehicleRow
from ota_core.package.image import Image
from ota_core.uptane.messages import Rejection
from ota_service.messages.programs import EcuKind, EcuKinds

_ARE_FITTED = (EcuRow.program == PROGRAM) & EcuRow.vehicle.in_(bindparam("vehicles"))
_ECUS_OF = select(EcuRow).where(_ARE_FITTED).order_by(EcuRow.vehicle, EcuRow.id)
_REJECTIONS_OF = (
    select(RejectionRow)
    .where(
        RejectionRow.program == PROGRAM, RejectionRow.ecu.in_(select(EcuRow.id).where(_ARE_FITTED))
    )
    .order_by(RejectionRow.number)
)


class Inventory:
    def __init__(self, programs: Programs, campaigns: CampaignMembership) -> None:
        self._programs = programs
        self._campaigns = campaigns

    def assign(self, program_id: str, assignment: Assignment) -> Assigned:
        with self._programs.writing(program_id, exclusive=True) as program:
            images = Catalogue(program).by_hardware(assignment.images)
            lock_vehicles(program, assignment.vehicles)
            program.row.release_groups += 1
            group = program.row.release_groups
            chosen = in_service(program) & EcuRow.hardware.in_(images)
            if assignment.vehicles is not None:
                chosen &= EcuRow.vehicle.in_(assignment.vehicles)
            self._campaigns.supersede(program, chosen)
            change = update(EcuRow).where(chosen).values(campaign=None, offered=None)
            counts = dict.fromkeys(assignment.images, 0)
            for hardware, image in images.items():
                name = image.name
                one = change.filter_by(hardware=hardware).values(assigned=name, release_group=group)
                counts[name] += program.session.connection().execute(one).rowcount
                if assignment.vehicles is None:
                    program.session.merge(
                        FleetReleaseRow(
                            program=program.id, hardware=hardware, image=name, release_group=group
                        )
                    )
            whom = "the fleet" if assignment.vehicles is None else ", ".join(assignment.vehicles)
            program.audit("assigned", ", ".join(assignment.images), f"to {whom}")
            return Assigned(ecus=counts)

    def retire(self, program_id: str, vehicle_id: str, retirement: Retirement) -> None:
        """For good. Its records stay, and so nothing else can take its id or its keys."""
        with self._programs.writing(program_id, exclusive=True) as program:
            vehicle, ecus = load_vehicle(program, vehicle_id, lock=True)
            if vehicle.retired is not None:
                return
            self._campaigns.retire(program, vehicle_id)
            vehicle.retired, vehicle.token_hash = program.seconds, None
            for ecu in ecus:
                ecu.campaign, ecu.offered, ecu.is_retired = None, None, True
            remember(program, vehicle_id, "retired", retirement.reason)
            program.audit("vehicle-retired", vehicle_id, retirement.reason)

    def history(self, program_id: str, vehicle_id: str) -> History:
        with self._programs.reading(program_id) as program:
            load_vehicle(program, vehicle_id, lock=False)
            return history_of(program, vehicle_id)

    def status(self, program_id: str, vehicle_id: str) -> VehicleStatus:
        with self._programs.reading(program_id) as program:
            vehicle, ecus = load_vehicle(program, vehicle_id, lock=False)
            return _statuses(program, [vehicle], ecus)[0]

    def page(self, program_id: str, after: str | None = None) -> VehiclePage:
        """In order of id. An empty page is the last."""
        with self._programs.reading(program_id) as program:
            query = select(VehicleRow).filter_by(program=program.id).order_by(VehicleRow.id)
            if after is not None:
                query = query.where(VehicleRow.id > after)
            vehicles = program.session.scalars(query.limit(MAX_BATCH)).all()
            ecus = program.load(_ECUS_OF, vehicles=[each.id for each in vehicles])
            return VehiclePage(vehicles=_statuses(program, vehicles, ecus))

    def kinds(self, program_id: str) -> EcuKinds:
        kinds: dict[str, EcuKind] = {}
        with self._programs.reading(program_id) as program:
            query = select(EcuRow.vehicle, EcuRow.id, EcuRow.capabilities, EcuRow.root_versions)
            rows = program.session.execute(query.where(in_service(program)).order_by(EcuRow.id))
            for vehicle, ecu, capabilities, roots in rows:
                if (alike := repr((capabilities, roots))) not in kinds:
                    kinds[alike] = EcuKind(
                        capabilities=capabilities or {},
                        root_versions=roots or {},
                        ecus=[],
                    )
                kinds[alike].ecus.append((vehicle, ecu))
            revoked = program.row.revoked_identities
        return EcuKinds(kinds=list(kinds.values()), revoked_identities=revoked)


def _statuses(
    program: Program, vehicles: Sequence[VehicleRow], ecus: Sequence[EcuRow]
) -> list[VehicleStatus]:
    fitted: defaultdict[str, list[EcuRow]] = defaultdict(list)
    for ecu in ecus:
        fitted[ecu.vehicle].append(ecu)
    rejections: defaultdict[str, list[Rejection]] = defaultdict(list)
    for row in program.load(_REJECTIONS_OF, vehicles=list(fitted)):
        rejections[row.ecu].append(Rejection.model_validate(row, from_attributes=True))
    catalogue = Catalogue(program)
    return [
        VehicleStatus(
            id=vehicle.id,
            activated=is_activated(fitted[vehicle.id]),
            retired=vehicle.retired,
            last_seen=vehicle.last_seen,
            overdue=program.is_overdue(vehicle),
            refused=vehicle.refusal,
            waiting=vehicle.waiting,
            ecus=list(_ecu_statuses(fitted[vehicle.id], rejections, catalogue)),
        )
        for vehicle in vehicles
    ]


def _ecu_statuses(
    ecus: Sequence[EcuRow], rejections: Mapping[str, list[Rejection]], catalogue: Catalogue
) -> Iterator[EcuStatus]:
    positions = [position_of(ecu, catalogue) for ecu in ecus]
    held_back = selection.select(positions).held_back
    for ecu, position in zip(ecus, positions, strict=True):
        fell_back_from = Image(**ecu.fell_back_from) if ecu.fell_back_from else None
        yield EcuStatus(
            id=ecu.id,
            hardware=ecu.hardware,
            primary=ecu.is_primary,
            state=_state(position, fell_back_from, held_back.get(ecu.id)),
            assigned=position.assigned,
            campaign=ecu.campaign,
            held_back=held_back.get(ecu.id),
            installed=position.installed.image if position.installed else None,
            fell_back_from=fell_back_from,
            silent=ecu.silent,
            last_report=ecu.last_report,
            identity=ecu.identity_suite,
            encryption=ecu.encryption_kem,
            capabilities=ecu.capabilities or {},
            root_versions=ecu.root_versions or {},
            rejections=rejections.get(ecu.id, []),
        )


def _state(ecu: EcuPosition, fell_back_from: Image | None, held_back: str | None) -> UpdateState:
    if ecu.assigned is None:
        return UpdateState.UNASSIGNED
    if not ecu.changes:
        return UpdateState.UP_TO_DATE
    if ecu.wanted and ecu.wanted.image.is_same_software(fell_back_from):
        return UpdateState.FELL_BACK
    return UpdateState.HELD_BACK if held_back else UpdateState.PENDING
