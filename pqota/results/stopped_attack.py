"""What an attack on a real vehicle showed: the model behind `attack.json`."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, computed_field

from ota_core.errors import RejectionCode
from pqota.results.models import Outcome, SentResult


class StoppedAttack(BaseModel):
    format: Literal[1] = 1
    pqota: str
    finished: AwareDatetime
    program: str
    vehicle: str
    kind: str | None = None  # None if it was under no attack
    hardware: str | None = None
    goal: str | None = None
    method: str | None = None
    sent: list[SentResult] = []
    delivered: bool = False
    installed_sha256: str | None = None  # as the user read it from the board
    outcome: Outcome | None = None
    reason: str  # for the outcome, or for having none
    rejection: RejectionCode | None = None
    detail: str | None = None
    rests_on: list[str] = []
    caveats: list[str] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return self.outcome in (Outcome.BLOCKED, Outcome.DETECTED)
