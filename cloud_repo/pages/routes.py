"""The pages' routes."""

import functools
from datetime import datetime
from typing import TYPE_CHECKING

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cloud_repo.api import MAX_BATCH
from cloud_repo.campaigns.api import MemberState
from cloud_repo.images.expiry import expiries
from cloud_repo.inventory.readiness import PqReadiness
from cloud_repo.pages import fleet
from cloud_repo.service import CloudRepository
from cloud_repo.storage.tables import as_time
from ota_core.config.fields import Name
from ota_service.server.api_docs import PAGE_POLICY

if TYPE_CHECKING:
    import jinja2

_HEADERS = {
    "Content-Security-Policy": f"{PAGE_POLICY}; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}


def page_routes(service: CloudRepository) -> APIRouter:
    routes = APIRouter(prefix="/fleet", default_response_class=HTMLResponse)

    @routes.get("")
    def programs_page() -> HTMLResponse:
        return _page("programs", programs=service.programs.listed().programs)

    @routes.get("/{program}")
    def program_page(program: Name) -> HTMLResponse:
        campaigns = service.campaigns.listed(program).campaigns
        with service.programs.reading(program) as opened:
            return _page(
                "program",
                program=program,
                suite=opened.row.suite,
                campaigns=campaigns,
                census=fleet.census(opened),
                expiries=expiries(opened),
                by_code=fleet.rejections_by_code(opened),
                latest=fleet.latest_rejections(opened),
            )

    @routes.get("/{program}/campaigns/{campaign}")
    def campaign_page(
        program: Name,
        campaign: Name,
        standing: MemberState | None = None,
        after: Name | None = None,
    ) -> HTMLResponse:
        status = service.campaigns.status(program, campaign)
        members = service.campaigns.members(program, campaign, standing, after).vehicles
        return _page("campaign", program=program, campaign=status, members=members, only=standing)

    @routes.get("/{program}/vehicle")
    def vehicle_page(program: Name, name: Name) -> HTMLResponse:
        """The name is a query, so that a form can ask for it without a script."""
        vehicle = service.inventory.status(program, name)
        history = service.inventory.history(program, name).events
        return _page("vehicle", program=program, vehicle=vehicle, history=history)

    return routes


def _page(name: str, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates().get_template(f"{name}.html").render(values), headers=_HEADERS)


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2  # only here, so that the service does not wait for it to start

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("cloud_repo.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"when": _when, "number": "{:,}".format}
    templates.globals |= {
        "standings": list(MemberState),
        "readiness": list(reversed(PqReadiness)),
        "page_size": MAX_BATCH,
    }
    return templates


def _when(time: datetime | int | None) -> str:
    moment = as_time(time) if isinstance(time, int) else time
    return f"{moment:%Y-%m-%d %H:%M} UTC" if moment else "-"
