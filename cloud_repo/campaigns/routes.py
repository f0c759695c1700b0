"""The routes for campaigns."""

from fastapi import APIRouter

from cloud_repo.campaigns.api import (
    CampaignList,
    CampaignStatus,
    MemberPage,
    MemberState,
    NewCampaign,
    Resumption,
)
from cloud_repo.campaigns.control import Campaigns
from ota_core.config.fields import Name


def campaign_routes(campaigns: Campaigns) -> APIRouter:
    routes = APIRouter(prefix="/v1/programs/{program}/campaigns")

    @routes.post("", status_code=201)
    def start_campaign(program: Name, new: NewCampaign) -> CampaignStatus:
        return campaigns.start(program, new)

    @routes.get("")
    def list_campaigns(program: Name) -> CampaignList:
        return campaigns.listed(program)

    @routes.get("/{campaign}")
    def campaign_status(program: Name, campaign: Name) -> CampaignStatus:
        return campaigns.status(program, campaign)

    @routes.get("/{campaign}/vehicles")
    def campaign_vehicles(
        program: Name,
        campaign: Name,
        standing: MemberState | None = None,
        after: Name | None = None,
    ) -> MemberPage:
        return campaigns.members(program, campaign, standing, after)

    @routes.post("/{campaign}/pause")
    def pause_campaign(program: Name, campaign: Name) -> CampaignStatus:
        return campaigns.pause(program, campaign)

    @routes.post("/{campaign}/resumption")
    def resume_campaign(program: Name, campaign: Name, resumption: Resumption) -> CampaignStatus:
        return campaigns.resume(program, campaign, resumption)

    @routes.post("/{campaign}/cancellation")
    def cancel_campaign(program: Name, campaign: Name) -> CampaignStatus:
        return campaigns.cancel(program, campaign)

    return routes
