"""Which images the fleet still depends on, through its reports, assignments and campaigns."""

from collections import defaultdict

from sqlalchemy import func, select

from cloud_repo.api import ImageUses
from cloud_repo.campaigns.api import UNFINISHED, CampaignState
from cloud_repo.campaigns.members import fleet_campaigns
from cloud_repo.inventory.vehicles import in_service
from cloud_repo.programs.registry import Program
from cloud_repo.storage.tables import CampaignRow, EcuRow, FleetReleaseRow


def image_uses(program: Program) -> ImageUses:
    """An image that an ECU runs counts too: its rules still hold back the vehicle's others."""
    session, uses = program.session, defaultdict[str, list[str]](list)
    for column, verb in ((EcuRow.runs, "runs on"), (EcuRow.assigned, "is assigned to")):
        counts = select(column, func.count()).where(in_service(program)).group_by(column)
        for name, count in session.execute(counts):
            if name:
                uses[name].append(f"{verb} {count:,} ECU(s)")
    for name in session.scalars(select(FleetReleaseRow.image).filter_by(program=program.id)):
        uses[name].append("is assigned to vehicles that enrol later")
    joined = session.scalars(select(EcuRow.campaign).where(in_service(program)).distinct())
    offering = {*joined, *fleet_campaigns(program).values()}
    for campaign in session.scalars(select(CampaignRow).filter_by(program=program.id)):
        is_complete = campaign.state == CampaignState.COMPLETE
        if campaign.state in UNFINISHED or (is_complete and campaign.id in offering):
            for name in {image["name"] for image in campaign.images.values()}:
                uses[name].append(f"is offered by the campaign {campaign.id}")
    return ImageUses(images=uses)
