"""What has happened to one vehicle."""

from sqlalchemy import delete, func, select

from cloud_repo.api import Happening, History
from cloud_repo.programs import Program
from cloud_repo.tables import EcuRow, HistoryRow, RejectionRow, as_time

_KEPT = 500  # for each vehicle


def remember(program: Program, vehicle: str, event: str, detail: str = "") -> None:
    """The vehicle's row must be locked."""
    session, own = program.session, {"program": program.id, "vehicle": vehicle}
    number = 1 + (session.scalar(select(func.max(HistoryRow.number)).filter_by(**own)) or 0)
    session.add(HistoryRow(**own, number=number, time=program.seconds, event=event, detail=detail))
    if number > _KEPT:
        too_old = HistoryRow.number <= number - _KEPT
        session.execute(delete(HistoryRow).filter_by(**own).where(too_old))


def history_of(program: Program, vehicle: str) -> History:
    query = select(HistoryRow).filter_by(program=program.id, vehicle=vehicle)
    events = [
        Happening(time=as_time(row.time), event=row.event, detail=row.detail)
        for row in program.session.scalars(query.order_by(HistoryRow.number))
    ]
    # Kept apart, so that a flood of them cannot push the rest out.
    rejections = select(RejectionRow).filter_by(program=program.id).join(EcuRow)
    rejections = rejections.where(EcuRow.vehicle == vehicle).order_by(RejectionRow.number)
    events += [
        Happening(
            time=as_time(row.received),
            event="rejected",
            detail=f"{row.ecu}: {row.code}: {row.detail}",
        )
        for row in program.session.scalars(rejections)
    ]
    return History(events=sorted(events, key=lambda each: each.time))
