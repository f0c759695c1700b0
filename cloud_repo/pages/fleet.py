"""The fleet in service, summed up from its ECUs' signed reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, RowMapping, func, select

from cloud_repo.api import VehicleFlag
from cloud_repo.campaigns import members
from cloud_repo.inventory.flags import Flags
from cloud_repo.inventory.readiness import WORST_FIRST, PqReadiness
from cloud_repo.inventory.vehicles import in_service
from cloud_repo.programs.registry import Program
from cloud_repo.storage.tables import EcuRow, VehicleRow
from cloud_repo.storage.tables import RejectionTallyRow as Tally

_LATEST_REJECTIONS = 20
_NAMED = 5


@dataclass(frozen=True)
class FleetSummary:
    releases: Sequence[RowMapping]
    ecus: Counter[PqReadiness]
    vehicles: Counter[PqReadiness]


@dataclass(frozen=True)
class FlaggedVehicles:
    flag: VehicleFlag
    count: int
    first: Sequence[str]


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


def attention(program: Program) -> list[FlaggedVehicles]:
    flags, found = Flags(program, members), []
    for flag, count in flags.counts().items():
        query = select(VehicleRow.id).where(flags.in_service, flags.conditions[flag])
        if count:
            first = program.session.scalars(query.order_by(VehicleRow.id).limit(_NAMED)).all()
            found.append(FlaggedVehicles(flag, count, first))
    return found


def rejections_by_code(program: Program) -> Sequence[RowMapping]:
    query = select(
        Tally.code,
        func.sum(Tally.reports).label("reports"),
        func.count(Tally.vehicle.distinct()).label("vehicles"),
        func.max(Tally.latest).label("latest"),
    )
    query = query.where(_tallies(program)).group_by(Tally.code)
    return program.session.execute(query.order_by(Tally.code)).mappings().all()


def latest_rejections(program: Program) -> list[list[Tally]]:
    """By vehicle, so that none can crowd out another. Both lists have the latest first."""
    query = select(Tally.vehicle).where(_tallies(program)).group_by(Tally.vehicle)
    query = query.order_by(func.max(Tally.latest).desc(), Tally.vehicle).limit(_LATEST_REJECTIONS)
    found: dict[str, list[Tally]] = {name: [] for name in program.session.scalars(query)}
    theirs = select(Tally).filter_by(program=program.id).where(Tally.vehicle.in_(found))
    for row in program.session.scalars(theirs.order_by(Tally.latest.desc(), Tally.ecu)):
        found[row.vehicle].append(row)
    return list(found.values())


def _tallies(program: Program) -> ColumnElement[bool]:
    retired = select(VehicleRow.id).filter_by(program=program.id)
    retired = retired.where(VehicleRow.retired.is_not(None))
    return (Tally.program == program.id) & Tally.vehicle.not_in(retired)
