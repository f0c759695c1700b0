"""What an operator does with campaigns."""

import hashlib
import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import insert, select, update

from cloud_repo.api import MAX_BATCH
from cloud_repo.campaigns.api import (
    CampaignList,
    CampaignState,
    CampaignStatus,
    Member,
    MemberPage,
    NewCampaign,
    Resumption,
    Rules,
    Standing,
    WaveStatus,
)
from cloud_repo.campaigns.members import is_wanted, leave
from cloud_repo.campaigns.review import breach, load_campaign, review, share_of, standing, tally
from cloud_repo.catalogue import Catalogue
from cloud_repo.programs import Program, Programs, unique
from cloud_repo.tables import CampaignRow, EcuRow, MemberRow, as_time
from cloud_repo.vehicles import lock_vehicles
from ota_core.errors import InvalidInput
from ota_service.errors import Conflict

_UNFINISHED = (CampaignState.RUNNING, CampaignState.PAUSED)


@dataclass
class _Candidate:
    """A vehicle, by those of its ECUs that the campaign is for."""

    id: str
    heard: int
    is_updated: bool


class Campaigns:
    def __init__(self, programs: Programs) -> None:
        self._programs = programs

    def start(self, program_id: str, new: NewCampaign) -> CampaignStatus:
        with self._programs.writing(program_id, exclusive=True) as program:
            images = Catalogue(program).by_hardware(new.images)
            chosen = lock_vehicles(program, new.vehicles)
            program.row.release_groups += 1
            campaign = CampaignRow(
                program=program.id,
                id=new.id,
                images={hardware: image.model_dump() for hardware, image in images.items()},
                release_group=program.row.release_groups,
                whole_fleet=new.vehicles is None,
                waves=new.waves,
                started=[program.seconds],
                rules=new.rules.model_dump(),
                state=CampaignState.RUNNING,
                next_review=0,
                failures_to_spare=0,
            )
            with unique(program, f"there is already a campaign {new.id!r}"):
                program.session.add(campaign)
            candidates = _candidates(program, campaign, chosen)
            _enlist(program, campaign, candidates)
            shares = ", ".join(f"{share:g}%" for share in new.waves)
            detail = f"{', '.join(new.images)} to {len(candidates)} vehicle(s) in waves of {shares}"
            program.audit("campaign-started", new.id, f"{detail}; {_thresholds(new.rules)}")
            review(program, campaign)
            return _status(program, campaign)

    def pause(self, program_id: str, name: str) -> CampaignStatus:
        with self._programs.writing(program_id, exclusive=False) as program:
            campaign = _changeable(program, name, "paused", *_UNFINISHED)
            if campaign.state == CampaignState.RUNNING:
                campaign.state, campaign.reason = CampaignState.PAUSED, "by the operator"
                program.audit("campaign-paused", name)
            return _status(program, campaign)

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
            return _status(program, campaign)

    def cancel(self, program_id: str, name: str) -> CampaignStatus:
        """A complete one can be cancelled too, since it still offers its images to latecomers."""
        with self._programs.writing(program_id, exclusive=False) as program:
            campaign = load_campaign(program, name, lock=True)
            if campaign.state != CampaignState.CANCELLED:
                campaign.state, campaign.reason = CampaignState.CANCELLED, None
                program.audit("campaign-cancelled", name)
            return _status(program, campaign)

    def status(self, program_id: str, name: str) -> CampaignStatus:
        """The rules are applied first: if the whole fleet is silent, no check-in has done it."""
        with self._programs.writing(program_id, exclusive=False) as program:
            campaign = load_campaign(program, name, lock=False)
            if campaign.state == CampaignState.RUNNING:
                review(program, load_campaign(program, name, lock=True))
            return _status(program, campaign)

    def listed(self, program_id: str) -> CampaignList:
        """Oldest first."""
        with self._programs.reading(program_id) as program:
            query = select(CampaignRow.id).filter_by(program=program.id)
            names = program.session.scalars(query.order_by(CampaignRow.release_group)).all()
        return CampaignList(campaigns=[self.status(program_id, name) for name in names])

    def members(
        self, program_id: str, name: str, only: Standing | None, after: str | None
    ) -> MemberPage:
        """In order of id. An empty page is the last."""
        with self._programs.reading(program_id) as program:
            found = standing(program, load_campaign(program, name, lock=False))
            query = select(MemberRow.vehicle, MemberRow.wave, found.label("standing"))
            query = query.filter_by(program=program.id, campaign=name)
            if only is not None:
                query = query.where(found == only.value)
            if after is not None:
                query = query.where(MemberRow.vehicle > after)
            rows = program.session.execute(query.order_by(MemberRow.vehicle).limit(MAX_BATCH))
            return MemberPage(vehicles=[Member(**row) for row in rows.mappings()])


def _candidates(program: Program, campaign: CampaignRow, chosen: set[str]) -> list[_Candidate]:
    unfinished = select(CampaignRow.id).filter_by(program=program.id)
    rivals = set(program.session.scalars(unfinished.where(CampaignRow.state.in_(_UNFINISHED))))
    query = (
        select(
            EcuRow.vehicle, EcuRow.hardware, EcuRow.campaign, EcuRow.last_report, EcuRow.installed
        )
        .filter_by(program=program.id)
        .where(EcuRow.hardware.in_(campaign.images))
    )
    reports: defaultdict[str, list[tuple[int, bool]]] = defaultdict(list)
    for vehicle, hardware, rival, last_report, installed in program.session.execute(query):
        if vehicle not in chosen:
            continue
        if rival in rivals:
            raise Conflict(f"the campaign {rival!r} has the {hardware} of {vehicle}; cancel it")
        reports[vehicle].append((last_report or 0, is_wanted(campaign, hardware, installed)))
    if not reports:
        raise InvalidInput("none of these vehicles has the hardware that the images are for")
    return [
        _Candidate(vehicle, min(heard for heard, _ in ecus), all(runs for _, runs in ecus))
        for vehicle, ecus in reports.items()
    ]


def _enlist(program: Program, campaign: CampaignRow, candidates: Sequence[_Candidate]) -> None:
    for start in range(0, len(candidates), MAX_BATCH):
        batch = [each.id for each in candidates[start : start + MAX_BATCH]]
        theirs = EcuRow.vehicle.in_(batch) & EcuRow.hardware.in_(campaign.images)
        leave(program, theirs, Standing.SUPERSEDED)
        ecus = update(EcuRow).filter_by(program=program.id).where(theirs)
        program.session.execute(ecus.values(campaign=campaign.id))
    program.session.execute(insert(MemberRow), list(_dealt(campaign, candidates)))


def _dealt(campaign: CampaignRow, candidates: Sequence[_Candidate]) -> Iterator[dict[str, Any]]:
    """Shuffled by a hash, so that each campaign has its own first wave, and repeatably."""

    def place(vehicle: _Candidate) -> tuple[bool, bytes]:
        proves_nothing = vehicle.is_updated or not vehicle.heard
        return proves_nothing, hashlib.sha256(f"{campaign.id}/{vehicle.id}".encode()).digest()

    ends = [math.ceil(share_of(share, len(candidates))) for share in campaign.waves]
    for position, vehicle in enumerate(sorted(candidates, key=place)):
        yield {
            "program": campaign.program,
            "campaign": campaign.id,
            "vehicle": vehicle.id,
            "wave": bisect_right(ends, position) + 1,
            "outcome": Standing.UPDATED if vehicle.is_updated else Standing.PENDING,
            "heard": vehicle.heard,
        }


def _changeable(program: Program, name: str, deed: str, *states: CampaignState) -> CampaignRow:
    campaign = load_campaign(program, name, lock=True)
    if campaign.state not in states:
        raise Conflict(f"{name} is {campaign.state}, so it cannot be {deed}")
    return campaign


def _thresholds(rules: Rules) -> str:
    return f"it pauses over {rules.max_failed:g}% failed or {rules.max_silent:g}% silent"


def _status(program: Program, campaign: CampaignRow) -> CampaignStatus:
    waves, starts = tally(program, campaign), iter(campaign.started)
    return CampaignStatus(
        id=campaign.id,
        images=sorted({image["name"] for image in campaign.images.values()}),
        state=CampaignState(campaign.state),
        reason=campaign.reason,
        wave=len(campaign.started),
        rules=Rules(**campaign.rules),
        counts=_with_zeros(sum(waves, Counter())),
        waves=[
            WaveStatus(share=share, started=as_time(next(starts, None)), counts=_with_zeros(counts))
            for share, counts in zip(campaign.waves, waves, strict=True)
        ],
    )


def _with_zeros(counts: Counter[Standing]) -> dict[Standing, int]:
    return {name: counts[name] for name in Standing}
