"""A run's campaigns. The repository makes every decision; this only asks and watches."""

from collections.abc import Iterator, Sequence

from cloud_repo.campaigns.api import CampaignStatus, NewCampaign, Resumption, Rules
from pqota.results import ExpectationResult
from pqota.runner.fleet import Vehicle
from pqota.runner.program import Program, ids
from pqota.runner.record import Record
from pqota.scenario.campaigns import CampaignExpectation, CampaignSpec, SteeringSpec

_ROUTES = {"pause": "pause", "resume": "resumption", "cancel": "cancellation"}


class Rollouts:
    def __init__(self, program: Program, record: Record) -> None:
        self._repository = program.stack.repository
        self._path = f"{program.path}/campaigns"
        self._record = record
        self._known: dict[str, CampaignStatus] = {}  # oldest first
        self._latest_vehicles: Sequence[Vehicle] = ()

    def start(self, spec: CampaignSpec, vehicles: Sequence[Vehicle]) -> None:
        given = spec.model_dump(exclude_none=True, exclude={"release"})
        waves = {"waves": given.pop("waves")} if spec.waves else {}
        new = NewCampaign(
            id=f"campaign-{len(self._known) + 1}",
            images=spec.release,
            rules=Rules(**given),
            vehicles=ids(vehicles),
            **waves,
        )
        self._note(self._repository.ask(CampaignStatus, "POST", self._path, new))
        self._latest_vehicles = vehicles

    def steer(self, spec: SteeringSpec, name: str) -> None:
        limits = Resumption(**spec.model_dump(exclude={"to"})) if spec.to == "resume" else None
        path = f"{self._path}/{name}/{_ROUTES[spec.to]}"
        self._note(self._repository.ask(CampaignStatus, "POST", path, limits))

    @property
    def latest(self) -> str | None:
        return next(reversed(self._known), None)

    def watch(self) -> None:
        """Around each round of polls, so that a wave never starts in the middle of one."""
        for name in list(self._known):
            self._note(self._repository.ask(CampaignStatus, "GET", f"{self._path}/{name}"))

    def check(self, expect: CampaignExpectation, line: int) -> ExpectationResult:
        self.watch()
        wanted = expect.model_dump(exclude_none=True, mode="json")
        return ExpectationResult(
            line=line,
            text="campaign: " + "; ".join(f"{name}: {value}" for name, value in wanted.items()),
            vehicles=len(self._latest_vehicles),
            failures=list(self._failures(wanted)),
        )

    def _failures(self, wanted: dict[str, object]) -> Iterator[str]:
        if self.latest is None:
            yield "no campaign has started"
            return
        status = self._known[self.latest]
        untouched = sum(each.tried.isdisjoint(status.images) for each in self._latest_vehicles)
        found: dict[str, object] = {name.value: count for name, count in status.counts.items()}
        found |= {"state": status.state, "wave": status.wave, "untouched": untouched}
        for name, value in wanted.items():
            if found[name] != value:
                because = f" ({status.reason})" if name == "state" and status.reason else ""
                yield f"for {status.id}, {name} is {found[name]}{because}, not {value}"

    def _note(self, status: CampaignStatus) -> None:
        if self._known.get(status.id) != status:
            shown = {"id", "images", "state", "reason", "wave", "counts"}
            self._record.log("campaign", **status.model_dump(mode="json", include=shown))
        self._known[status.id] = status
