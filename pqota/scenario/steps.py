"""A scenario's steps."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from attacker.registry import known_attacks
from ota_core.algorithms import Family
from ota_core.errors import RejectionCode
from ota_core.fields import HardwareId, Name, SuiteName
from pqota.key_sets import CLASSICAL, IDENTITY, KEY_SETS
from pqota.results import Outcome
from pqota.scenario.campaigns import CampaignExpectation, CampaignSpec, SteeringSpec
from pqota.scenario.fields import Client, Duration, Fields, OneOrMore, Size, Text, one_of
from pqota.scenario.fleet import EcuSpec, Group
from pqota.scenario.units import parse_percent
from vehicle_client.simulation.api import FaultKind

STOP = "stop"
NONE = "none"
_FOR_THE_PROGRAM = ("rotate", "revoke", "recover", "quantum", "stage", "steer")
_ACTIONS = (
    *("release", "wait", "attack", "fault", "expect", "park", "unpark", "swap", "enrol"),
    *("campaign", "retire"),
    *_FOR_THE_PROGRAM,
)
_SELECTORS = ("vehicles", "client")
_FAULT_FIELDS = {
    FaultKind.POWER_CUT: "write",
    FaultKind.LINK_DROP: "at",
    FaultKind.SILENCE: "hardware",
    FaultKind.BIT_FLIP: "hardware",
}
_SHORT_FORMS = {
    "attack": "kind",
    "fault": "kind",
    "rotate": "keys",
    "recover": "image",
    "swap": "hardware",
    "campaign": "release",
    "steer": "to",
}


class AttackSpec(Fields):
    kind: Annotated[str, one_of(lambda: [*known_attacks(), STOP])]
    image: Name | None = None
    hardware: HardwareId | None = None
    keys: OneOrMore[Annotated[str, one_of(lambda: [*KEY_SETS, CLASSICAL])]] | None = None
    retired: bool = False

    @model_validator(mode="after")
    def _gives_what_its_kind_takes(self) -> Self:
        attack = known_attacks().get(self.kind)
        takes = attack.keys if attack else None
        if self.keys and takes not in ("optional", "required"):
            raise ValueError(f"{self.kind} takes no 'keys'")
        if not self.keys and (takes == "required" or self.retired):
            raise ValueError("say which 'keys' were stolen")
        if self.keys and CLASSICAL in self.keys and (len(self.keys) > 1 or self.retired):
            raise ValueError(f"{CLASSICAL!r} stands alone")
        if self.kind == "wrong-hardware" and self.image and not self.hardware:
            raise ValueError("say in 'hardware' which ECU is to be offered that image")
        if self.image and not (attack and attack.image):
            raise ValueError(f"{self.kind} takes no 'image'")
        return self


class FaultSpec(Fields):
    kind: Annotated[FaultKind, one_of(lambda: FaultKind)]
    hardware: HardwareId | None = None
    write: Annotated[int, Field(ge=1)] | None = None
    at: Annotated[int, Field(ge=0, le=99), BeforeValidator(parse_percent)] | None = None

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        needed = _FAULT_FIELDS.get(self.kind)
        if self.model_fields_set != {"kind", needed} - {None}:
            raise ValueError(f"{self.kind} takes {repr(needed) if needed else 'no other field'}")
        return self


class RotationSpec(Fields):
    keys: OneOrMore[Annotated[str, one_of(lambda: [*KEY_SETS, IDENTITY])]] = ["all"]  # noqa: RUF012
    to: SuiteName | None = None
    dry_run: bool = False
    strand: bool = False

    @model_validator(mode="after")
    def _says_what_identities_become(self) -> Self:
        if IDENTITY in self.keys and self.to is None:
            raise ValueError("say in 'to' which suite the identity keys are to have")
        return self


class RecoverySpec(Fields):
    image: OneOrMore[Name]
    to: SuiteName | None = None
    strand: bool = False


class Expectation(Fields):
    running: OneOrMore[Name] | None = None
    rejected: Annotated[str, one_of(lambda: [*RejectionCode, NONE])] | None = None
    outcome: Annotated[Outcome, one_of(lambda: Outcome)] | None = None
    reported: OneOrMore[Name] | None = None
    fell_back: OneOrMore[Name] | None = None
    waiting: Text | None = None
    downloaded_under: Size | None = None
    recovered: bool | None = None
    would_strand: bool | None = None
    stranded: bool | None = None
    forgeable: bool | None = None
    campaign: CampaignExpectation | None = None

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(f"expect at least one of: {', '.join(type(self).model_fields)}")
        return self


class Step(Fields):
    release: OneOrMore[Name] | None = None
    wait: Duration | None = None
    attack: AttackSpec | None = None
    fault: FaultSpec | None = None
    expect: Expectation | None = None
    park: OneOrMore[Name] | None = None
    unpark: OneOrMore[Name] | None = None
    retire: OneOrMore[Name] | None = None
    campaign: CampaignSpec | None = None
    steer: SteeringSpec | None = None
    swap: EcuSpec | None = None
    enrol: Annotated[str, one_of(lambda: ["again"])] | None = None
    rotate: RotationSpec | None = None
    revoke: Annotated[Family, one_of(lambda: [Family.CLASSICAL])] | None = None
    recover: RecoverySpec | None = None
    quantum: Annotated[str, one_of(lambda: ["arrives"])] | None = None
    stage: Text | None = None

    vehicles: OneOrMore[Name] | None = None
    client: OneOrMore[Client] | None = None
    signing: OneOrMore[SuiteName] | None = None
    renew: bool = True

    @model_validator(mode="before")
    @classmethod
    def _take_short_forms(cls, data: Any) -> Any:
        """`attack: KIND` and the like, and selectors written inside the action."""
        if not isinstance(data, dict):
            return data
        data = dict(data)
        for action, field in _SHORT_FORMS.items():
            if isinstance(data.get(action), str | list):
                data[action] = {field: data[action]}
        for action in ("attack", "fault", "expect", "swap", "campaign"):
            if isinstance(inner := data.get(action), dict):
                lifted = {name: inner[name] for name in _SELECTORS if name in inner.keys() - data}
                data[action] = {name: inner[name] for name in inner if name not in lifted}
                data |= lifted
        return data

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        given = self.model_fields_set
        if len(given.intersection(_ACTIONS)) != 1:
            raise ValueError(f"a step does exactly one of: {', '.join(_ACTIONS)}")
        if "renew" in given and self.wait is None:
            raise ValueError("'renew' goes with 'wait'")
        if given.intersection(_SELECTORS) and (whole := given.intersection(_FOR_THE_PROGRAM)):
            raise ValueError(f"'{min(whole)}' is for the whole program")
        if self.vehicles and (self.park or self.unpark or self.retire):
            raise ValueError("name the groups once, as in 'park: sedan'")
        return self

    @property
    def groups(self) -> list[str] | None:
        return self.vehicles or self.park or self.unpark or self.retire

    @property
    def released(self) -> list[str]:
        if self.campaign:
            return self.campaign.release
        return self.release or (self.recover.image if self.recover else [])

    def selects(self, group: Group) -> bool:
        named = self.groups is None or group.name in self.groups
        return named and (self.client is None or group.client in self.client)
