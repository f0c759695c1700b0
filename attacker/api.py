"""The attacker's requests and replies."""

from typing import Annotated

from pydantic import Field

from attacker.goals import Goal
from ota_core.config.fields import EcuId, HardwareId, Name, Sha256
from ota_core.uptane.messages import Rejection
from ota_service.messages.programs import Message
from ota_service.messages.simulation import Foothold


class AttackOrder(Message):
    kind: str
    vehicles: list[Name]
    hardware: HardwareId | None = None  # by default, that of the last ECU to be sent an image
    image: Name | None = None  # one that was published, for an attack that replays
    payload: Sha256 | None = None  # one that was uploaded, for an attack that injects
    stolen_keys: Annotated[list[str], Field(repr=False)] = []  # noqa: RUF012
    x25519_keys: Annotated[dict[EcuId, list[str]], Field(repr=False)] = Field(default_factory=dict)
    on_the_wire_alone: bool = False  # the victim is real: no key is stolen, and nobody gets inside


class SentReply(Message):
    path: str
    what: str


class AttemptAccount(Message):
    """One attack on one vehicle."""

    hardware: HardwareId
    goal: Goal
    method: str
    foothold: Foothold | None
    forged_roots: list[Sha256] = Field(default_factory=list)
    has_loot: bool = False
    setback: Rejection | None = None
    sent: list[SentReply]  # the first few replies that were not the honest ones


class AttackStatus(Message):
    kind: str
    engagements: dict[Name, AttemptAccount]
    crash: str | None


class StopOrder(Message):
    vehicles: list[Name]


class StoppedAttacks(Message):
    attacks: dict[Name, AttackStatus]  # by the vehicle that it was on
