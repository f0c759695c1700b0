"""The fleet in service, summed up from its ECUs' signed reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import RowMapping, func, select

from cloud_repo.inventory.readiness import WORST_FIRST, PqReadiness
from cloud_repo.inventory.vehicles import in_service
from cloud_repo.programs.registry import Program
from cloud_repo.storage.tables import EcuRow, RejectionRow

_LATEST_REJECTIONS = 20


@dataclass(frozen=True)
class FleetSummary:
    releases: Sequence[RowMapping]
    ecus: Counter[PqReadiness]
    vehicles: Counter[PqReadiness]


def census(program: Program) -> FleetSummary:
    ask, ecus = program.session.execute, in_service(program)
    software = (EcuRow.runs, EcuRow.runs_release, EcuRow.hardware)
    releases = ask(select(*software, func.count().label("ecus")).where(ecus).group_by(*software))
    counts = (func.count().filter(EcuRow.readiness == rank) for rank in range(len(WORST_FIRST)))
    worst = select(func.min(EcuRow.readiness).label("rank")).where(ecus)
    vehicles = worst.group_by(EcuRow.vehicle).subquery()
    by_worst = select(vehicles.c.rank, func.count()).group_by(vehicles.c.rank)
    return FleetSummary(
        releases.mappings().all(),
        Counter(dict(zip(WORST_FIRST, ask(select(*counts).where(ecus)).one(), strict=True))),
        Counter({WORST_FIRST[rank]: count for rank, count in ask(by_worst)}),
    )


def rejections_by_code(program: Program) -> Sequence[RowMapping]:
    query = select(
        RejectionRow.code,
        func.count().label("reports"),
        func.count(RejectionRow.ecu.distinct()).label("ecus"),
        func.max(RejectionRow.received).label("latest"),
    )
    query = query.filter_by(program=program.id).group_by(RejectionRow.code)
    return program.session.execute(query.order_by(RejectionRow.code)).mappings().all()


def latest_rejections(program: Program) -> Sequence[RowMapping]:
    query = select(*RejectionRow.__table__.c, EcuRow.vehicle).join_from(RejectionRow, EcuRow)
    query = query.where(RejectionRow.program == program.id)
    query = query.order_by(RejectionRow.received.desc(), RejectionRow.number.desc())
    return program.session.execute(query.limit(_LATEST_REJECTIONS)).mappings().all()
