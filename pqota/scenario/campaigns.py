"""What a scenario says about campaigns. Each step concerns the latest one to start."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cloud_repo.campaigns.api import MAX_WAVES, CampaignState, check_waves
from ota_core.fields import Counter, Name
from ota_service.programs import MAX_CLOCK_OFFSET_SECONDS
from pqota.scenario.fields import Duration, Fields, OneOrMore, one_of
from pqota.scenario.units import parse_share

_Share = Annotated[float, BeforeValidator(parse_share)]
_Period = Annotated[Duration, Field(le=MAX_CLOCK_OFFSET_SECONDS)]
_Waves = Annotated[OneOrMore[_Share], Field(max_length=MAX_WAVES), AfterValidator(check_waves)]


class CampaignSpec(Fields):
    release: OneOrMore[Name]
    waves: _Waves | None = None
    max_failed: _Share | None = None
    max_silent: _Share | None = None
    silent_after: _Period | None = None
    soak: _Period | None = None


class SteeringSpec(Fields):
    to: Annotated[str, one_of(lambda: ["pause", "resume", "cancel"])]
    max_failed: _Share | None = None
    max_silent: _Share | None = None

    @model_validator(mode="after")
    def _changes_limits_only_to_resume(self) -> Self:
        if self.to != "resume" and self.model_fields_set != {"to"}:
            raise ValueError("only 'resume' takes new limits")
        return self


class CampaignExpectation(Fields):
    state: Annotated[CampaignState, one_of(lambda: CampaignState)] | None = None
    wave: Annotated[int, Field(ge=1)] | None = None
    queued: Counter | None = None
    pending: Counter | None = None
    updated: Counter | None = None
    failed: Counter | None = None
    silent: Counter | None = None
    stalled: Counter | None = None
    retired: Counter | None = None
    superseded: Counter | None = None
    untouched: Counter | None = None  # by what the vehicles did, not by what they reported

    @model_validator(mode="before")
    @classmethod
    def _take_a_state_alone(cls, data: object) -> object:
        return {"state": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(f"expect at least one of: {', '.join(type(self).model_fields)}")
        return self
