"""A run's campaigns. The repository makes every decision; this only asks and watches."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from cloud_repo.campaigns.api import (
    CampaignState,
    CampaignStatus,
    MemberState,
    NewCampaign,
    Resumption,
    Rules,
)
from pqota.fleet.vehicles import Vehicle, ids
from pqota.results.models import CampaignResult, ExpectationResult, Pause, Wave
from pqota.runner.record import Record
from pqota.scenario.model.campaigns import CampaignExpectation, CampaignSpec, SteeringSpec
from pqota.stack.program import SimulatedProgram

_NEWS = ("state", "wave", "counts")


class CampaignWatch:
    def __init__(self, program: SimulatedProgram, record: Record) -> None:
        self._repository = program.repository
        self._program = program.id
        self._record = record
        self._known = record.campaigns
        self._in_turn: list[str] = []

    def start(self, spec: CampaignSpec, vehicles: Sequence[Vehicle]) -> None:
        given = spec.model_dump(exclude_none=True, exclude={"release", "in_turn"})
        waves = {"waves": given.pop("waves")} if spec.waves else {}
        new = NewCampaign(
            id=f"campaign-{len(self._known) + 1}",
            images=spec.release,
            rules=Rules(**given),
            vehicles=ids(vehicles),
            **waves,
        )
        status = self._repository.start_campaign(self._program, new)
        self._record.campaign_members[new.id] = vehicles
        if spec.in_turn:
            self._in_turn.append(new.id)
        self._note(status)

    def steer(self, spec: SteeringSpec, name: str) -> None:
        if spec.to == "resume":
            limits = Resumption(**spec.model_dump(exclude={"to"}))
            self._note(self._repository.resume_campaign(self._program, name, limits))
        elif spec.to == "pause":
            self._note(self._repository.pause_campaign(self._program, name))
        else:
            self._note(self._repository.cancel_campaign(self._program, name))

    @property
    def latest(self) -> str | None:
        return next(reversed(self._known), None)

    def watch(self) -> None:
        """Around each round of polls. Asking is what moves a simulated program's campaigns."""
        for name in list(self._known):
            self._note(self._repository.campaign_status(self._program, name))

    def begin_round(self, vehicles: Sequence[Vehicle]) -> list[Sequence[Vehicle]]:
        """The batches in which to poll. Check-ins may decide only if their order is fixed."""
        self.watch()
        running = [n for n in self._in_turn if self._known[n].state == CampaignState.RUNNING]
        for name in running:
            self._repository.review_at_check_ins(self._program, name)
        return [[vehicle] for vehicle in vehicles] if running else [vehicles]

    def check(self, expect: CampaignExpectation, line: int) -> ExpectationResult:
        self.watch()
        wanted = expect.model_dump(exclude_none=True, mode="json")
        return ExpectationResult(
            line=line,
            text="campaign: " + "; ".join(f"{name}: {value}" for name, value in wanted.items()),
            vehicles=self._known[self.latest].vehicles if self.latest else 0,
            failures=list(self._failures(wanted)),
        )

    def _failures(self, wanted: dict[str, object]) -> Iterator[str]:
        if self.latest is None:
            yield "no campaign has started"
            return
        campaign = self._known[self.latest]
        found = campaign.counts | campaign.model_dump(include={"state", "wave", "untouched"})
        for name, value in wanted.items():
            if found[name] != value:
                is_why = name == "state" and campaign.state == CampaignState.PAUSED
                because = f" ({campaign.pauses[-1].reason})" if is_why else ""
                yield f"for {campaign.id}, {name} is {found[name]}{because}, not {value}"

    def _note(self, status: CampaignStatus) -> None:
        before = self._known.get(status.id)
        now = self._known[status.id] = self._result(status, before)
        if not before or any(getattr(before, n) != getattr(now, n) for n in _NEWS):
            shown = {"id", "images", "reason", *_NEWS}
            self._record.log("campaign", **status.model_dump(mode="json", include=shown))

    def _result(self, status: CampaignStatus, before: CampaignResult | None) -> CampaignResult:
        seconds, counts = self._record.seconds, _by_name(status.counts)
        starts = [each.seconds for each in before.waves[: before.wave]] if before else []
        starts += [seconds] * (status.wave - len(starts))
        pauses = list(before.pauses) if before else []
        if status.reason and not (before and before.state == CampaignState.PAUSED):
            pauses += [
                Pause(seconds=seconds, wave=status.wave, reason=status.reason, counts=counts)
            ]
        chosen = self._record.campaign_members[status.id]
        tried = sum(not each.tried.isdisjoint(status.images) for each in chosen)
        return CampaignResult(
            **status.model_dump(mode="json", include={"id", "images", "state", "wave"}),
            **status.rules.model_dump(),
            counts=counts,
            waves=[
                Wave(share=wave.share, seconds=start, counts=_by_name(wave.counts))
                for wave, start in zip_longest(status.waves, starts)
            ],
            pauses=pauses,
            vehicles=len(chosen),
            untouched=len(chosen) - tried,
        )


def _by_name(counts: Mapping[MemberState, int]) -> dict[str, int]:
    return {name.value: count for name, count in counts.items()}
