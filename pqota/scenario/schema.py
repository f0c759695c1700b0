"""The fields of a scenario. docs/scenarios.md describes each."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from attacker.attacks import known_attacks
from ota_core.algorithms import DEFAULT_SUITE
from ota_core.errors import InvalidInput, RejectionCode, suggest
from ota_core.fields import Counter, HardwareId, Label, Name, SuiteName, check_text
from ota_core.package.layout import DigestMode
from ota_core.uptane.messages import MAX_ECUS
from ota_service.web import MAX_IMAGE_BYTES
from pqota.links import LINKS
from pqota.results import Outcome
from pqota.scenario.units import parse_duration, parse_percent, parse_size
from vehicle_client.simulation.api import ClientKind, FaultKind
from vehicle_client.state import Verification

MAX_GROUP_SIZE = 100_000
STOP = "stop"
NONE = "none"
_ACTIONS = ("release", "wait", "attack", "fault", "rotate", "expect")
_SELECTORS = ("vehicles", "client")
_FAULT_FIELDS = {
    FaultKind.POWER_CUT: "write",
    FaultKind.LINK_DROP: "at",
    FaultKind.SILENCE: "hardware",
    FaultKind.BIT_FLIP: "hardware",
}
_SHORT_FORMS = {"attack": "kind", "fault": "kind", "rotate": "keys"}
_Item = TypeVar("_Item")


def _one_of(choices: Callable[[], Iterable[str]]) -> BeforeValidator:
    def check(value: object) -> str:
        word = str(value).strip().lower()
        if word not in (known := [str(choice) for choice in choices()]):
            raise InvalidInput(f"unknown value {value!r:.60}; {suggest(word, known)}")
        return word

    return BeforeValidator(check)


Text = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(check_text)]
Size = Annotated[int, Field(ge=1, le=MAX_IMAGE_BYTES), BeforeValidator(parse_size)]
Duration = Annotated[int, Field(ge=1), BeforeValidator(parse_duration)]
Client = Annotated[ClientKind, _one_of(lambda: ClientKind)]
OneOrMore = Annotated[
    list[_Item],
    Field(min_length=1),
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
]


class _Fields(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _has_only_known_fields(cls, data: Any) -> Any:
        for name, value in data.items() if isinstance(data, dict) else ():
            if name not in cls.model_fields:
                problem = f"unknown field {name!r}; {suggest(name, cls.model_fields)}"
            elif value is None:
                problem = f"{name!r} has no value"
            else:
                continue
            raise PydanticCustomError("field", "{problem}", {"problem": problem, "field": name})
        return data


class ImageSpec(_Fields):
    hardware: HardwareId
    release: Counter
    label: Label = ""
    size: Size | None = None
    file: str | None = None
    healthy: bool = True

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.size is None) == (self.file is None):
            raise ValueError("give either 'size' or 'file'")
        return self


class EcuSpec(_Fields):
    hardware: HardwareId
    primary: bool = False
    runs: Name | None = None
    verification: Annotated[Verification, _one_of(lambda: Verification)] = Verification.FULL

    @model_validator(mode="after")
    def _primary_verifies_fully(self) -> Self:
        if self.primary and self.verification is not Verification.FULL:
            raise ValueError("a Primary always does full verification")
        return self


class Group(_Fields):
    name: Annotated[Name, Field(max_length=64)]
    count: Annotated[int, Field(ge=1, le=MAX_GROUP_SIZE)] = 1
    client: Client = ClientKind.UPTANE
    link: Annotated[str, _one_of(lambda: LINKS)] = "lte"
    poll: Duration = 86400
    ecus: Annotated[list[EcuSpec], Field(max_length=MAX_ECUS)]

    @model_validator(mode="after")
    def _has_one_primary(self) -> Self:
        if sum(ecu.primary for ecu in self.ecus) != 1:
            raise ValueError("exactly one ECU needs 'primary: true'")
        return self

    def has(self, hardware: str) -> bool:
        return any(ecu.hardware == hardware for ecu in self.ecus)


class AttackSpec(_Fields):
    kind: Annotated[str, _one_of(lambda: [*known_attacks(), STOP])]
    image: Name | None = None
    hardware: HardwareId | None = None


class FaultSpec(_Fields):
    kind: Annotated[FaultKind, _one_of(lambda: FaultKind)]
    hardware: HardwareId | None = None
    write: Annotated[int, Field(ge=1)] | None = None
    at: Annotated[int, Field(ge=0, le=99), BeforeValidator(parse_percent)] | None = None

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        needed = _FAULT_FIELDS.get(self.kind)
        if self.model_fields_set != {"kind", needed} - {None}:
            raise ValueError(f"{self.kind} takes {repr(needed) if needed else 'no other field'}")
        return self


class RotationSpec(_Fields):
    keys: Annotated[str, _one_of(lambda: ["root"])]


class Expectation(_Fields):
    running: OneOrMore[Name] | None = None
    rejected: Annotated[str, _one_of(lambda: [*RejectionCode, NONE])] | None = None
    outcome: Annotated[Outcome, _one_of(lambda: Outcome)] | None = None
    reported: OneOrMore[Name] | None = None
    fell_back: OneOrMore[Name] | None = None
    waiting: Text | None = None
    downloaded_under: Size | None = None

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(f"expect at least one of: {', '.join(type(self).model_fields)}")
        return self


class Step(_Fields):
    release: OneOrMore[Name] | None = None
    wait: Duration | None = None
    attack: AttackSpec | None = None
    fault: FaultSpec | None = None
    rotate: RotationSpec | None = None
    expect: Expectation | None = None
    vehicles: OneOrMore[Name] | None = None
    client: OneOrMore[Client] | None = None
    renew: bool = True

    @model_validator(mode="before")
    @classmethod
    def _take_short_forms(cls, data: Any) -> Any:
        """`attack: KIND` and the like, and selectors written inside the action."""
        if not isinstance(data, dict):
            return data
        data = dict(data)
        for action, field in _SHORT_FORMS.items():
            if isinstance(data.get(action), str):
                data[action] = {field: data[action]}
        for action in ("attack", "fault", "expect"):
            if isinstance(inner := data.get(action), dict):
                lifted = {name: inner[name] for name in _SELECTORS if name in inner.keys() - data}
                data[action] = {name: inner[name] for name in inner if name not in lifted}
                data |= lifted
        return data

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if len(self.model_fields_set.intersection(_ACTIONS)) != 1:
            raise ValueError(f"a step does exactly one of: {', '.join(_ACTIONS)}")
        if "renew" in self.model_fields_set and self.wait is None:
            raise ValueError("'renew' goes with 'wait'")
        if self.rotate and (self.vehicles or self.client):
            raise ValueError("a rotation is for the whole program")
        return self

    def selects(self, group: Group) -> bool:
        named = self.vehicles is None or group.name in self.vehicles
        return named and (self.client is None or group.client in self.client)


class Matrix(_Fields):
    signing: OneOrMore[SuiteName] | None = None
    client: OneOrMore[Client] | None = None


class Scenario(_Fields):
    name: Text
    description: Annotated[str, Field(max_length=2000)] = ""
    seed: Counter = 0
    signing: SuiteName = DEFAULT_SUITE
    digest: Annotated[DigestMode, _one_of(lambda: DigestMode)] | None = None
    matrix: Matrix = Matrix()
    images: dict[Name, ImageSpec] = {}
    fleet: Annotated[list[Group], Field(min_length=1)]
    steps: Annotated[list[Step], Field(min_length=1)]

    @property
    def matrix_client(self) -> ClientKind | None:
        """In one of `variants`, the client that the matrix chose."""
        return self.fleet[0].client if self.matrix.client else None

    def variants(self) -> list[Self]:
        """One scenario for each cell of the matrix."""
        fleets = [
            [group.model_copy(update={"client": client}) for group in self.fleet]
            for client in self.matrix.client or ()
        ]
        return [
            self.model_copy(update={"signing": suite, "fleet": fleet})
            for suite in self.matrix.signing or [self.signing]
            for fleet in fleets or [self.fleet]
        ]

    def hardware_under_attack(self, index: int, group: Group) -> str | None:
        """What the attack at step `index` aims at in a group, or None if the group lacks that.

        Unless the step says, it is the ECU that was last given a release.
        """
        attack = self.steps[index].attack
        named = attack and (self.images[attack.image].hardware if attack.image else attack.hardware)
        if named:
            return named if group.has(named) else None
        if sent := self.images_sent(index, group):
            return self.images[sent[-1]].hardware
        return group.ecus[-1].hardware

    def images_sent(self, index: int, group: Group) -> list[str]:
        """The images assigned to a group before step `index`, oldest first."""
        released = [
            name
            for step in self.steps[:index]
            if step.selects(group)
            for name in step.release or ()
            if group.has(self.images[name].hardware)
        ]
        return [ecu.runs for ecu in group.ecus if ecu.runs] + released
