"""Requests and replies about campaigns. Shares are per cent."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, Field

from ota_core.config.fields import Name
from ota_core.errors import RejectionCode
from ota_core.uptane.messages import MAX_ECUS
from ota_service.messages.programs import MAX_CLOCK_OFFSET_SECONDS, Message

MAX_WAVES = 20
MAX_CHOSEN_VEHICLES = 100_000


def check_waves(shares: Sequence[float]) -> Sequence[float]:
    if shares[-1] != 100 or any(earlier >= later for earlier, later in pairwise([0, *shares])):
        raise ValueError("each wave is the share reached so far: they rise, and end at 100%")
    return shares


Share = Annotated[float, Field(ge=0, le=100, allow_inf_nan=False)]
Waves = Annotated[
    list[Share], Field(min_length=1, max_length=MAX_WAVES), AfterValidator(check_waves)
]
_Seconds = Annotated[int, Field(ge=0, le=MAX_CLOCK_OFFSET_SECONDS)]


class CampaignState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    COMPLETE = "complete"
    CANCELLED = "cancelled"


UNFINISHED = (CampaignState.RUNNING, CampaignState.PAUSED)


class MemberState(StrEnum):
    """Where one vehicle is in a campaign."""

    QUEUED = "queued"
    PENDING = "pending"
    UPDATED = "updated"
    FAILED = "failed"
    SILENT = "silent"
    STALLED = "stalled"
    RETIRED = "retired"
    SUPERSEDED = "superseded"


FELL_BACK = "fell-back"
"""The one cause of a failure that is not a rejection's code."""
_SIGNS_OF_TAMPERING = {
    RejectionCode.BAD_SIGNATURE,
    RejectionCode.PQ_SIGNATURE_MISSING,
    RejectionCode.HASH_MISMATCH,
    RejectionCode.METADATA_ROLLBACK,
    RejectionCode.REPOSITORIES_DISAGREE,
    RejectionCode.WRONG_VEHICLE,
    RejectionCode.UNTRUSTED_ROOT,
    RejectionCode.UNTRUSTED_TIME,
    RejectionCode.MALFORMED,
}


def points_to(cause: str) -> str:
    if cause == FELL_BACK:
        return "a bad build: the image was genuine, and did not run healthy"
    if cause in _SIGNS_OF_TAMPERING:
        return "an attack, or damage on the way: what arrived was not what was signed for it"
    return "an attack, or a release or link that does not suit the vehicle: nothing was installed"


class Rules(Message):
    max_failed: Share = 2
    max_silent: Share = 10  # with the stalled
    silent_after: Annotated[_Seconds, Field(ge=1)] = 3 * 86400
    soak: _Seconds = 0  # how long a wave must stay healthy


class NewCampaign(Message):
    id: Name
    images: Annotated[list[Name], Field(min_length=1, max_length=MAX_ECUS)]
    waves: Waves = [1, 10, 50, 100]  # noqa: RUF012
    rules: Rules = Rules()
    # None for the whole fleet, with the vehicles that enrol later.
    vehicles: Annotated[list[Name], Field(min_length=1, max_length=MAX_CHOSEN_VEHICLES)] | None = (
        None
    )


class Resumption(Message):
    """None keeps a threshold as it is."""

    max_failed: Share | None = None
    max_silent: Share | None = None


class WaveStatus(Message):
    share: float
    started: datetime | None
    counts: dict[MemberState, int]


class CampaignStatus(Message):
    id: Name
    images: list[Name]
    state: CampaignState
    reason: str | None  # why it is paused
    wave: int  # the latest to start, from 1
    rules: Rules
    counts: dict[MemberState, int]
    waves: list[WaveStatus]
    causes: dict[str, int] = {}  # noqa: RUF012 # of failure, commonest first; a vehicle may have two


class CampaignList(Message):
    campaigns: list[CampaignStatus]


class CampaignMember(Message):
    vehicle: Name
    wave: int
    standing: MemberState
    causes: list[str] = []  # noqa: RUF012


class MemberPage(Message):
    vehicles: list[CampaignMember]
