"""Dealing vehicles into a new campaign's waves. No row leaves the database for it."""

import math
from collections.abc import Sequence

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    case,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)

from cloud_repo.api import MAX_BATCH
from cloud_repo.campaigns.api import UNFINISHED, MemberState
from cloud_repo.campaigns.members import supersede
from cloud_repo.campaigns.review import share_of
from cloud_repo.inventory.vehicles import in_service, runs
from cloud_repo.programs.registry import Program
from cloud_repo.storage.tables import LOTS, CampaignRow, EcuRow, MemberRow, VehicleRow, lot_of
from ota_core.errors import InvalidInput
from ota_core.package.image import Image
from ota_service.messages.errors import Conflict


def enlist(program: Program, campaign: CampaignRow, vehicles: Sequence[str] | None) -> int:
    """Those, or all in service; their rows must be locked. Returns how many have the hardware."""
    concerned = in_service(program) & EcuRow.hardware.in_(campaign.images)
    if vehicles is None:
        _take_over(program, campaign, concerned)
    else:
        names = sorted(set(vehicles))
        for start in range(0, len(names), MAX_BATCH):
            batch = EcuRow.vehicle.in_(names[start : start + MAX_BATCH])
            _take_over(program, campaign, concerned & batch)
    own = (EcuRow.program == program.id) & (EcuRow.campaign == campaign.id)
    count = program.session.scalar(select(func.count(EcuRow.vehicle.distinct())).where(own))
    if not count:
        raise InvalidInput("none of these vehicles has the hardware that the images are for")
    _deal(program, campaign, own, count)
    return count


def _take_over(program: Program, campaign: CampaignRow, ecus: ColumnElement[bool]) -> None:
    rivals = select(CampaignRow.id).filter_by(program=program.id)
    rivals = rivals.where(CampaignRow.state.in_(UNFINISHED))
    taken = select(EcuRow.campaign, EcuRow.hardware, EcuRow.vehicle)
    taken = taken.where(ecus, EcuRow.campaign.in_(rivals)).limit(1)
    for rival, hardware, vehicle in program.session.execute(taken).all():
        raise Conflict(f"the campaign {rival!r} has the {hardware} of {vehicle}; cancel it")
    supersede(program, ecus)
    change = update(EcuRow).where(ecus).values(campaign=campaign.id)
    program.session.execute(change.execution_options(synchronize_session=False))


def _deal(program: Program, campaign: CampaignRow, ecus: ColumnElement[bool], count: int) -> None:
    vehicles = (
        select(
            EcuRow.vehicle,
            func.min(func.coalesce(EcuRow.last_report, 0)).label("heard"),
            func.min(case((_runs_its_image(campaign), 1), else_=0)).label("updated"),
        )
        .where(ecus)
        .group_by(EcuRow.vehicle)
        .subquery()
    )
    proves_nothing = (vehicles.c.updated == 1) | (vehicles.c.heard == 0)
    # Multiplying modulo a prime shuffles the lots: each campaign has its own first wave.
    drawn = VehicleRow.lot * literal(lot_of(campaign.id), BigInteger) % LOTS
    place = func.row_number().over(order_by=(proves_nothing, drawn, VehicleRow.id))
    is_same = (VehicleRow.program == program.id) & (VehicleRow.id == vehicles.c.vehicle)
    placed = select(vehicles, place.label("place")).join(VehicleRow, is_same).subquery()
    ends = [math.ceil(share_of(share, count)) for share in campaign.waves]
    members = {
        "program": literal(program.id),
        "campaign": literal(campaign.id),
        "vehicle": placed.c.vehicle,
        "wave": case(*((placed.c.place <= end, wave) for wave, end in enumerate(ends, start=1))),
        "outcome": case(
            (placed.c.updated == 1, MemberState.UPDATED.value), else_=MemberState.PENDING.value
        ),
        "heard": placed.c.heard,
    }
    rows = select(*members.values()).order_by(placed.c.vehicle)  # the quickest order to insert
    program.session.execute(insert(MemberRow).from_select(list(members), rows))


def _runs_its_image(campaign: CampaignRow) -> ColumnElement[bool]:
    """`is_wanted`, in SQL."""
    images = campaign.images.items()
    return or_(*((EcuRow.hardware == name) & runs(Image(**image)) for name, image in images))
