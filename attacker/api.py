"""The attacker's requests and replies."""

from typing import Annotated

from pydantic import BaseModel, Field

from attacker.goals import Goal
from ota_core.config.fields import EcuId, HardwareId, Name, Sha256
from ota_core.uptane.layout import Repository
from ota_core.uptane.messages import Rejection
from ota_service.messages.programs import Message
from ota_service.messages.simulation import EcuCondition, Foothold


class AttackOrder(Message):
    kind: str
    vehicles: list[Name]
    hardware: HardwareId | None = None  # by default, that of the last ECU to be sent an image
    ecus: list[EcuId] = []  # noqa: RUF012 - those of that hardware to aim at; by default all
    from_primary: bool = False  # it holds the Primary, and so has only those ECUs to deceive
    repository: Repository = Repository.DIRECTOR  # for an attack that suits either
    weakens_identities: bool = False  # a Root that it forges asks ECUs for classical identities
    image: Name | None = None  # one that was published, for an attack that replays
    payload: Sha256 | None = None  # one that was uploaded, for an attack that injects
    stolen_keys: Annotated[list[str], Field(repr=False)] = []  # noqa: RUF012
    x25519_keys: Annotated[dict[EcuId, list[str]], Field(repr=False)] = Field(default_factory=dict)
    identity_keys: Annotated[dict[EcuId, list[str]], Field(repr=False)] = Field(
        default_factory=dict
    )
    # The truth, where a simulation knows it: no ECU may pass for safe because a report was stale.
    conditions: dict[EcuId, EcuCondition] = Field(default_factory=dict)
    on_the_wire_alone: bool = False  # the victim is real: no key is stolen, and nobody gets inside


class SentReply(Message):
    path: str
    what: str


class Weakness(BaseModel):
    """What let the attacker sign as the program."""

    roles: list[str] = []  # whose genuine keys it used, suppliers' included
    is_in_old_root: bool = False  # that the victim still holds, and the program has replaced
    is_own_root: bool = False  # that the victim took from it before


class AttemptAccount(Message):
    """One attack on one vehicle."""

    hardware: HardwareId
    goal: Goal
    method: str
    foothold: Foothold | None
    forged_roots: list[Sha256] = Field(default_factory=list)
    weakness: Weakness = Field(default_factory=Weakness)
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
