"""The Director: signed manifests in, metadata for that one vehicle out; and signed time."""

from collections import defaultdict
from collections.abc import Sequence

from cloud_repo.inventory import load_vehicle
from cloud_repo.manifests import verified_reports
from cloud_repo.programs import Program, Programs
from cloud_repo.shelf import Shelf
from cloud_repo.tables import EcuRow, RejectionRow
from ota_core.uptane.layout import KeyRole, MetadataName, Repository
from ota_core.uptane.messages import EcuReport, TimeAttestation, TimeRequest
from ota_core.uptane.targets import Target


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
            reports = verified_reports(data, vehicle_id, ecus, program.now)
            vehicle.last_seen = int(program.now.timestamp())
            for ecu in ecus:
                _record(program, ecu, reports[ecu.id])
            shelf = Shelf(program, Repository.DIRECTOR, vehicle_id)
            shelf.direct(_assigned_targets(program, ecus))
            shelf.seal()

    def metadata(self, program_id: str, vehicle_id: str, name: MetadataName) -> bytes:
        with self._programs.reading(program_id) as program:
            return Shelf(program, Repository.DIRECTOR, vehicle_id).read(name)


def _record(program: Program, ecu: EcuRow, report: EcuReport) -> None:
    ecu.report_counter = report.counter
    ecu.installed = report.installed.model_dump() if report.installed else None
    if report.rejection:
        program.session.add(
            RejectionRow(
                program=program.id,
                ecu=ecu.id,
                report_counter=report.counter,
                received=int(program.now.timestamp()),
                code=report.rejection.code,
                detail=report.rejection.detail,
            )
        )


def _assigned_targets(program: Program, ecus: Sequence[EcuRow]) -> dict[str, Target]:
    recipients: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for ecu in ecus:
        if ecu.assigned:
            recipients[ecu.assigned][ecu.id] = ecu.hardware
    published = Shelf(program, Repository.IMAGE).listed_targets()
    return {
        name: published[name].for_ecus(listed)
        for name, listed in recipients.items()
        if name in published
    }
