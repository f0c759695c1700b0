"""The Director: signed manifests in, metadata for that one vehicle out; and signed time."""

from sqlalchemy import delete, select

from cloud_repo.manifests import verified_manifest
from cloud_repo.programs import Program, Programs
from cloud_repo.shelf import Shelf
from cloud_repo.tables import EcuRow, RejectionRow
from cloud_repo.vehicles import direct, is_activated, load_vehicle
from ota_core.fields import printable
from ota_core.uptane.layout import KeyRole, MetadataName, Repository
from ota_core.uptane.messages import MAX_DETAIL, EcuReport, TimeAttestation, TimeRequest
from ota_service.errors import Conflict

_REJECTIONS_KEPT = 500  # for each ECU: an attacker on the path can cause one at every poll


class Director:
    def __init__(self, programs: Programs) -> None:
        self._programs = programs

    def attest_time(self, program_id: str, request: TimeRequest) -> bytes:
        with self._programs.reading(program_id) as program:
            attestation = TimeAttestation(time=program.now, nonces=request.nonces)
            return attestation.seal(program.keys(KeyRole.DIRECTOR_TIME))

    def receive_manifest(self, program_id: str, vehicle_id: str, data: bytes) -> None:
        """Record what the vehicle runs, and bring its metadata up to date."""
        with self._programs.writing(program_id, exclusive=False) as program:
            vehicle, ecus = load_vehicle(program, vehicle_id, lock=True)
            if not is_activated(ecus):
                raise Conflict(f"the vehicle {vehicle_id!r} has not enrolled its keys yet")
            manifest, reports = verified_manifest(data, vehicle_id, ecus, program.now)
            vehicle.last_seen = int(program.now.timestamp())
            vehicle.waiting = printable(manifest.waiting) if manifest.waiting else None
            for ecu in ecus:
                ecu.silent = ecu.id not in reports
                if not ecu.silent:
                    _record(program, ecu, reports[ecu.id])
            direct(program, vehicle_id, ecus)

    def metadata(self, program_id: str, vehicle_id: str, name: MetadataName) -> bytes:
        with self._programs.reading(program_id) as program:
            return Shelf(program, Repository.DIRECTOR, vehicle_id).read(name)


def _record(program: Program, ecu: EcuRow, report: EcuReport) -> None:
    ecu.report_counter = report.counter
    ecu.installed = report.installed.model_dump() if report.installed else None
    ecu.fell_back_from = report.fell_back_from.model_dump() if report.fell_back_from else None
    ecu.last_report = int(program.now.timestamp())
    if report.rejection:
        program.session.add(
            RejectionRow(
                program=program.id,
                ecu=ecu.id,
                report_counter=report.counter,
                received=int(program.now.timestamp()),
                code=report.rejection.code,
                detail=printable(report.rejection.detail)[:MAX_DETAIL],
            )
        )
        _forget_old_rejections(program, ecu)


def _forget_old_rejections(program: Program, ecu: EcuRow) -> None:
    own = {"program": program.id, "ecu": ecu.id}
    counter = RejectionRow.report_counter
    newest_first = select(counter).filter_by(**own).order_by(counter.desc())
    if surplus := program.session.scalar(newest_first.offset(_REJECTIONS_KEPT).limit(1)):
        program.session.execute(delete(RejectionRow).filter_by(**own).where(counter <= surplus))
