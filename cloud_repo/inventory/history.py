"""What has happened to one vehicle."""

from sqlalchemy import delete, func, insert, select

from cloud_repo.api import History, HistoryEvent
from cloud_repo.programs.registry import Program
from cloud_repo.storage.statements import PROGRAM, given
from cloud_repo.storage.tables import EcuRow, HistoryRow, RejectionRow

_KEPT = 500  # for each vehicle
_LAST = select(func.max(HistoryRow.number)).where(given(HistoryRow.vehicle))
_ADD = insert(HistoryRow).values(program=PROGRAM)


def remember(program: Program, vehicle: str, event: str, detail: str = "") -> None:
    """The vehicle's row must be locked."""
    number = 1 + (program.run(_LAST, vehicle=vehicle).scalar() or 0)
    happening = {"time": program.seconds, "event": event, "detail": detail}
    program.run(_ADD, vehicle=vehicle, number=number, **happening)
    if number > _KEPT:
        own = delete(HistoryRow).filter_by(program=program.id, vehicle=vehicle)
        program.session.execute(own.where(HistoryRow.number <= number - _KEPT))


def history_of(program: Program, vehicle: str) -> History:
    query = select(HistoryRow).filter_by(program=program.id, vehicle=vehicle)
    events = [
        HistoryEvent(time=row.time, event=row.event, detail=row.detail)
        for row in program.session.scalars(query.order_by(HistoryRow.number))
    ]
    # Kept apart, so that a flood of them cannot push the rest out.
    ecus = select(EcuRow.id).filter_by(program=program.id, vehicle=vehicle)
    rejections = select(RejectionRow).filter_by(program=program.id)
    rejections = rejections.where(RejectionRow.ecu.in_(ecus)).order_by(RejectionRow.number)
    events += [
        HistoryEvent(
            time=row.received, event="rejected", detail=f"{row.ecu}: {row.code}: {row.detail}"
        )
        for row in program.session.scalars(rejections)
    ]
    return History(events=sorted(events, key=lambda each: each.time))
