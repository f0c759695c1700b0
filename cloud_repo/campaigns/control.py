"""What an operator does with campaigns."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select

from cloud_repo.api import MAX_BATCH
from cloud_repo.campaigns.api import (
    FELL_BACK,
    UNFINISHED,
    CampaignList,
    CampaignMember,
    CampaignState,
    CampaignStatus,
    MemberPage,
    MemberState,
    NewCampaign,
    Resumption,
    Rules,
    WaveStatus,
)
from cloud_repo.campaigns.enlisting import enlist
from cloud_repo.campaigns.review import breach, is_settled, load_campaign, review, standing, tally
from cloud_repo.images.catalogue import Catalogue
from cloud_repo.inventory.vehicles import lock_vehicles
from cloud_repo.programs.registry import Program, Programs, unique
from cloud_repo.storage.tables import CampaignRow, MemberRow
from ota_service.messages.errors import Conflict


class Campaigns:
    def __init__(self, programs: Programs) -> None:
        self._programs = programs

    def start(self, program_id: str, new: NewCampaign) -> CampaignStatus:
        with self._programs.writing(program_id, exclusive=True) as program:
            images = Catalogue(program).by_hardware(new.images)
            lock_vehicles(program, new.vehicles)
            program.row.release_groups += 1
            campaign = CampaignRow(
                program=program.id,
                id=new.id,
                images={hardware: image.model_dump() for hardware, image in images.items()},
                release_group=program.row.release_groups,
                whole_fleet=new.vehicles is None,
                waves=new.waves,
                started=[program.steady_seconds],
                rules=new.rules.model_dump(),
                state=CampaignState.RUNNING,
                next_review=0,
                failures_to_spare=0,
            )
            with unique(program, f"there is already a campaign {new.id!r}"):
                program.session.add(campaign)
            count = enlist(program, campaign, new.vehicles)
            shares = ", ".join(f"{share:g}%" for share in new.waves)
            detail = f"{', '.join(new.images)} to {count} vehicle(s) in waves of {shares}"
            program.audit("campaign-started", new.id, f"{detail}; {_thresholds(new.rules)}")
            review(program, campaign)
        return self.status(program_id, new.id)

    def pause(self, program_id: str, name: str) -> CampaignStatus:
        with self._programs.writing(program_id, exclusive=False) as program:
            campaign = _changeable(program, name, "paused", *UNFINISHED)
            if campaign.state == CampaignState.RUNNING:
                campaign.state, campaign.reason = CampaignState.PAUSED, "by the operator"
                program.audit("campaign-paused", name)
        return self.status(program_id, name)

    def resume(self, program_id: str, name: str, resumption: Resumption) -> CampaignStatus:
        with self._programs.writing(program_id, exclusive=False) as program:
            campaign = _changeable(program, name, "resumed", CampaignState.PAUSED)
            rules = Rules(**campaign.rules | resumption.model_dump(exclude_none=True))
            if reason := breach(rules, tally(program, campaign)):
                raise Conflict(f"{name} would pause again: {reason}; raise that limit, or cancel")
            campaign.state, campaign.reason = CampaignState.RUNNING, None
            campaign.rules, campaign.healthy_since = rules.model_dump(), None
            program.audit("campaign-resumed", name, _thresholds(rules))
            review(program, campaign)
        return self.status(program_id, name)

    def cancel(self, program_id: str, name: str) -> CampaignStatus:
        """A complete one can be cancelled too, since it still offers its images to latecomers."""
        with self._programs.writing(program_id, exclusive=False) as program:
            campaign = load_campaign(program, name, lock=True)
            if campaign.state != CampaignState.CANCELLED:
                campaign.state, campaign.reason = CampaignState.CANCELLED, None
                program.audit("campaign-cancelled", name)
        return self.status(program_id, name)

    def status(self, program_id: str, name: str) -> CampaignStatus:
        """The rules are applied first: if the whole fleet is silent, no check-in has done it."""
        with self._programs.reading(program_id) as program:  # mostly enough, and it blocks nobody
            campaign = load_campaign(program, name, lock=False)
            if is_settled(campaign, waves := tally(program, campaign)):
                return _status(program, campaign, waves)
        with self._programs.writing(program_id, exclusive=False) as program:
            review(program, campaign := load_campaign(program, name, lock=True))
            return _status(program, campaign, tally(program, campaign))

    def listed(self, program_id: str) -> CampaignList:
        """Oldest first."""
        with self._programs.reading(program_id) as program:
            query = select(CampaignRow.id).filter_by(program=program.id)
            names = program.session.scalars(query.order_by(CampaignRow.release_group)).all()
        return CampaignList(campaigns=[self.status(program_id, name) for name in names])

    def members(
        self, program_id: str, name: str, only: MemberState | None = None, after: str | None = None
    ) -> MemberPage:
        """In order of id. An empty page is the last."""
        with self._programs.reading(program_id) as program:
            campaign = load_campaign(program, name, lock=False)
            chosen = [] if only is None else [standing(program, campaign) == only.value]
            if after is not None:
                chosen.append(MemberRow.vehicle > after)
            return MemberPage(vehicles=members_of(program, campaign, *chosen))


def members_of(
    program: Program, campaign: CampaignRow, *chosen: ColumnElement[bool]
) -> list[CampaignMember]:
    found, why = standing(program, campaign), (MemberRow.fell_back, MemberRow.rejected)
    query = select(MemberRow.vehicle, MemberRow.wave, found, *why).where(*chosen)
    query = query.filter_by(program=program.id, campaign=campaign.id).order_by(MemberRow.vehicle)
    return [
        CampaignMember(vehicle=vehicle, wave=wave, standing=state, causes=_causes(fell, code))
        for vehicle, wave, state, fell, code in program.session.execute(query.limit(MAX_BATCH))
    ]


def _changeable(program: Program, name: str, deed: str, *states: CampaignState) -> CampaignRow:
    campaign = load_campaign(program, name, lock=True)
    if campaign.state not in states:
        raise Conflict(f"{name} is {campaign.state}, so it cannot be {deed}")
    return campaign


def _thresholds(rules: Rules) -> str:
    return f"it pauses over {rules.max_failed:g}% failed or {rules.max_silent:g}% silent"


def _causes(fell_back: bool | None, rejected: str | None) -> list[str]:
    return [cause for cause in (FELL_BACK if fell_back else None, rejected) if cause]


def _count_causes(program: Program, campaign: CampaignRow) -> dict[str, int]:
    query = select(MemberRow.fell_back, MemberRow.rejected, func.count())
    query = query.filter_by(program=program.id, campaign=campaign.id, outcome=MemberState.FAILED)
    query = query.where(standing(program, campaign) == MemberState.FAILED.value)
    counts: Counter[str] = Counter()
    query = query.group_by(MemberRow.fell_back, MemberRow.rejected)
    for fell_back, rejected, count in program.session.execute(query):
        counts.update(dict.fromkeys(_causes(fell_back, rejected), count))
    return dict(sorted(counts.items(), key=lambda each: (-each[1], each[0])))


def _status(
    program: Program, campaign: CampaignRow, waves: Sequence[Counter[MemberState]]
) -> CampaignStatus:
    starts, totals = iter(campaign.started), sum(waves, Counter())
    return CampaignStatus(
        id=campaign.id,
        images=sorted({image["name"] for image in campaign.images.values()}),
        state=CampaignState(campaign.state),
        reason=campaign.reason,
        wave=len(campaign.started),
        rules=Rules(**campaign.rules),
        counts=_with_zeros(totals),
        causes=_count_causes(program, campaign) if totals[MemberState.FAILED] else {},
        waves=[
            WaveStatus(share=share, started=next(starts, None), counts=_with_zeros(counts))
            for share, counts in zip(campaign.waves, waves, strict=True)
        ],
    )


def _with_zeros(counts: Counter[MemberState]) -> dict[MemberState, int]:
    return {name: counts[name] for name in MemberState}
