"""What only a simulated program allows: copies to try things on, and a lax Director."""

from sqlalchemy import ColumnElement, Table, delete, insert, literal, select, true, update
from sqlalchemy.exc import IntegrityError

from cloud_repo.api import VehicleIds
from cloud_repo.programs.registry import Programs
from cloud_repo.storage.tables import Base, EcuRow, ProgramRow, VehicleRow
from ota_service.messages.errors import Conflict
from ota_service.messages.programs import require_simulated
from ota_service.messages.simulation import Sample


class Laboratory:
    def __init__(self, programs: Programs) -> None:
        self._programs = programs

    def copy(self, program_id: str, twin: str, sample: Sample | None = None) -> None:
        """No signed file names its program, so every row is valid as it is. Blobs are shared."""
        with self._programs.writing(program_id, exclusive=True) as program:
            require_simulated(program.row.simulated, "be copied")
            for table in Base.metadata.sorted_tables:
                owner = _owner(table)
                columns = [literal(twin) if each is owner else each for each in table.columns]
                rows = select(*columns).where(owner == program_id)
                if sample:
                    rows = rows.where(_belongs_to(table, program_id, sample.vehicles))
                try:
                    program.session.execute(insert(table).from_select(table.columns.keys(), rows))
                except IntegrityError:
                    raise Conflict(f"there is already a program {twin!r}") from None

    def delete(self, program_id: str) -> None:
        with self._programs.writing(program_id, exclusive=True) as program:
            require_simulated(program.row.simulated, "be deleted")
            for table in reversed(Base.metadata.sorted_tables):
                program.session.execute(delete(table).where(_owner(table) == program_id))

    def be_lax(self, program_id: str, chosen: VehicleIds) -> None:
        with self._programs.writing(program_id, exclusive=True) as program:
            require_simulated(program.row.simulated, "have a lax Director")
            rows = update(VehicleRow).filter_by(program=program_id)
            program.session.execute(rows.where(VehicleRow.id.in_(chosen.vehicles)).values(lax=True))


def _owner(table: Table) -> ColumnElement[str]:
    return table.c.id if table is ProgramRow.__table__ else table.c.program


def _belongs_to(table: Table, program: str, vehicles: list[str]) -> ColumnElement[bool]:
    """Chooses the rows of those vehicles, and those that are no vehicle's."""
    if table is VehicleRow.__table__:
        return table.c.id.in_(vehicles)
    if "vehicle" in table.c:
        return table.c.vehicle.in_(["", *vehicles])
    ecus = select(EcuRow.id).where(EcuRow.program == program, EcuRow.vehicle.in_(vehicles))
    return table.c.ecu.in_(ecus) if "ecu" in table.c else true()
