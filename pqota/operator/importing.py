"""Enrolling a whole fleet. The folder of provisioning files records how far that has come."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cloud_repo.api import EcuStatus, VehicleStatus
from ota_core.io.files import PRIVATE, make_folder, write_atomically
from ota_core.uptane.enrolment import ProvisionedEcu
from pqota.operator.provisioning_files import contents, earlier_file
from pqota.operator.tasks import Operator, provisioned_ecus
from pqota.scenario.spreadsheet.fleet_file import ListedVehicle


@dataclass
class ImportPlan:
    due: list[ListedVehicle] = field(default_factory=list)
    done: int = 0
    elsewhere: int = 0  # enrolled, with an unused token that is not in this folder


@dataclass(frozen=True)
class FleetImport:
    operator: Operator
    program: str
    folder: Path

    def plan(self, fleet: Sequence[ListedVehicle], *, new_tokens: bool) -> ImportPlan:
        """Changes nothing, and raises for the first vehicle that could not be enrolled."""
        known = {each.id: each for each in self.operator.repository.all_vehicles(self.program)}
        plan = ImportPlan()
        for vehicle in fleet:
            status, path = known.get(vehicle.id), self._path(vehicle)
            wanted = _layout(provisioned_ecus(vehicle.id, _hardware(vehicle)))
            earlier = earlier_file(path, self.program, vehicle.id)
            if status is None:
                plan.due.append(vehicle)
                continue
            is_same = _layout(status.ecus) == wanted
            may_replace = not status.activated and (new_tokens or path.exists())
            _check_enrolled(vehicle, status, is_same or may_replace)
            is_whole = earlier is not None and _layout(earlier.ecus) == wanted and is_same
            if may_replace and (new_tokens or not is_whole):
                plan.due.append(vehicle)
            elif status.activated or is_whole:
                plan.done += 1
            else:
                plan.elsewhere += 1
        return plan

    def carry_out(self, plan: ImportPlan, progress: Callable[[int], None]) -> None:
        port = self.operator.ready_to_enrol(self.program)
        make_folder(self.folder)
        for count, vehicle in enumerate(plan.due, start=1):
            # An empty file tells a second run that the token was lost on its way here.
            write_atomically(path := self._path(vehicle), [], mode=PRIVATE)
            provisioning = self.operator.enrol(self.program, vehicle.id, _hardware(vehicle), port)
            write_atomically(path, [contents(provisioning)], mode=PRIVATE)
            progress(count)

    def _path(self, vehicle: ListedVehicle) -> Path:
        return self.folder / f"{vehicle.id}.json"


def _check_enrolled(vehicle: ListedVehicle, status: VehicleStatus, fits: bool) -> None:
    if status.retired:
        raise vehicle.row.error(f"{vehicle.id} has been retired, and its id stays taken")
    if not fits:
        theirs = ", ".join(ecu.hardware + " (Primary)" * ecu.primary for ecu in status.ecus)
        hint = "" if status.activated else "; --new-tokens replaces them"
        raise vehicle.row.error(f"{vehicle.id} is enrolled with other ECUs: {theirs}{hint}")


def _hardware(vehicle: ListedVehicle) -> list[str]:
    return [ecu.hardware for ecu in sorted(vehicle.ecus, key=lambda ecu: not ecu.primary)]


def _layout(ecus: Sequence[ProvisionedEcu | EcuStatus]) -> set[tuple[str, bool]]:
    return {(ecu.id, ecu.primary) for ecu in ecus}
