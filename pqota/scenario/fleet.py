"""A scenario's images and vehicles."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, model_validator

from ota_core.encryption import Kem
from ota_core.fields import AlgorithmName, Counter, HardwareId, Label, Name
from ota_core.uptane.messages import MAX_ECUS
from pqota.scenario.fields import Client, Duration, Fields, OneOrMore, Size, one_of
from pqota.scenario.network import LinkName
from vehicle_client.simulation.api import ClientKind
from vehicle_client.state import Verification

MAX_GROUP_SIZE = 100_000


class DirectorKind(StrEnum):
    STRICT = "strict"
    LAX = "lax"


class ImageSpec(Fields):
    hardware: HardwareId
    release: Counter
    label: Label = ""
    size: Size | None = None
    file: str | None = None
    healthy: bool = True
    encrypted: bool = False
    adds_algorithms: OneOrMore[AlgorithmName] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.size is None) == (self.file is None):
            raise ValueError("give either 'size' or 'file'")
        return self


class EcuSpec(Fields):
    hardware: HardwareId
    primary: bool = False
    runs: Name | None = None
    verification: Annotated[Verification, one_of(lambda: Verification)] = Verification.FULL
    algorithms: OneOrMore[AlgorithmName] | None = None
    metadata_limit: Size | None = None
    encryption: Annotated[Kem, one_of(lambda: Kem)] | None = None

    @model_validator(mode="after")
    def _primary_verifies_fully(self) -> Self:
        if self.primary and self.verification is not Verification.FULL:
            raise ValueError("a Primary always does full verification")
        return self


class Group(Fields):
    name: Annotated[Name, Field(max_length=64)]
    count: Annotated[int, Field(ge=1, le=MAX_GROUP_SIZE)] = 1
    client: Client = ClientKind.UPTANE
    director: Annotated[DirectorKind, one_of(lambda: DirectorKind)] = DirectorKind.STRICT
    link: LinkName = "lte"
    edge: Annotated[Name, Field(max_length=64)] | None = None  # None for the stack's own
    poll: Duration = 86400
    ecus: Annotated[list[EcuSpec], Field(max_length=MAX_ECUS)]

    @model_validator(mode="after")
    def _has_one_primary(self) -> Self:
        if sum(ecu.primary for ecu in self.ecus) != 1:
            raise ValueError("exactly one ECU needs 'primary: true'")
        return self

    @property
    def primary(self) -> EcuSpec:
        return next(ecu for ecu in self.ecus if ecu.primary)

    def has(self, hardware: str) -> bool:
        return any(ecu.hardware == hardware for ecu in self.ecus)
