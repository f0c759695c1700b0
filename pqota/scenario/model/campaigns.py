"""What a scenario says about campaigns. Each step concerns the latest one to start."""

from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from cloud_repo.campaigns.api import MAX_WAVES, CampaignState, check_waves
from ota_service.messages.programs import MAX_CLOCK_OFFSET_SECONDS
from pqota.scenario.model.fields import (
    ONE_OR_MORE,
    SHARE,
    Counter,
    Duration,
    Fields,
    Name,
    OneOrMore,
    Positive,
    one_of,
)

_Share = Annotated[float, SHARE]
_Period = Annotated[Duration, Field(le=MAX_CLOCK_OFFSET_SECONDS)]
_Waves = Annotated[
    list[_Share],
    Field(min_length=1, max_length=MAX_WAVES),
    ONE_OR_MORE,
    AfterValidator(check_waves),
]


class CampaignSpec(Fields):
    release: OneOrMore[Name]
    """The images to publish and roll out."""
    waves: _Waves | None = None
    """The share of the fleet that each wave reaches. Default: [1%, 10%, 50%, 100%]."""
    max_failed: _Share | None = None
    """It pauses once more than this share has failed."""
    max_silent: _Share | None = None
    """It pauses once more than this share is silent or stalled."""
    silent_after: _Period | None = None
    """How long until a vehicle counts as silent or stalled."""
    soak: _Period | None = None
    """How long each wave must stay healthy."""
    in_turn: bool = False
    """Vehicles poll one after another while it runs, so that it can pause in mid-wave."""


class SteeringSpec(Fields):
    to: Annotated[str, one_of(lambda: ["pause", "resume", "cancel"])]
    """What to do with the latest campaign."""
    max_failed: _Share | None = None
    """A new limit, on resuming."""
    max_silent: _Share | None = None
    """A new limit, on resuming."""

    @model_validator(mode="after")
    def _changes_limits_only_to_resume(self) -> Self:
        if self.to != "resume" and self.model_fields_set != {"to"}:
            raise ValueError("only 'resume' takes new limits")
        return self


class CampaignExpectation(Fields):
    model_config = ConfigDict(json_schema_extra={"minProperties": 1})

    state: Annotated[CampaignState, one_of(lambda: CampaignState)] | None = None
    """The campaign's state."""
    wave: Positive | None = None
    """The wave that it has reached, from 1."""
    queued: Counter | None = None
    """How many vehicles it counts as queued."""
    pending: Counter | None = None
    """How many vehicles it counts as pending."""
    updated: Counter | None = None
    """How many vehicles it counts as updated."""
    failed: Counter | None = None
    """How many vehicles it counts as failed."""
    silent: Counter | None = None
    """How many vehicles it counts as silent."""
    stalled: Counter | None = None
    """How many vehicles it counts as stalled."""
    retired: Counter | None = None
    """How many vehicles it counts as retired."""
    superseded: Counter | None = None
    """How many vehicles it counts as superseded."""
    untouched: Counter | None = None
    """How many never tried its images, by what they did and not by their reports."""

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(f"expect at least one of: {', '.join(type(self).model_fields)}")
        return self
