"""The inventory's requests and replies."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, model_validator

from ota_core.fields import EcuId, HardwareId, Name
from ota_core.image import Image
from ota_core.uptane.messages import MAX_ECUS, Rejection
from ota_service.programs import Message

MAX_BATCH = 500


class NewEcu(Message):
    id: EcuId
    hardware: HardwareId
    primary: bool = False
    public_keys: Annotated[list[str], Field(min_length=1, max_length=2)]
    runs: Name | None = None


class NewVehicle(Message):
    id: Name
    ecus: Annotated[list[NewEcu], Field(max_length=MAX_ECUS)]

    @model_validator(mode="after")
    def _has_one_primary(self) -> Self:
        if sum(ecu.primary for ecu in self.ecus) != 1:
            raise ValueError("a vehicle has exactly one Primary")
        return self


class Enrolment(Message):
    vehicles: Annotated[list[NewVehicle], Field(max_length=MAX_BATCH)]


class Assignment(Message):
    """Directs an image to each ECU of its hardware in these vehicles."""

    image: Name
    vehicles: Annotated[list[Name], Field(max_length=MAX_BATCH)]


class EcuStatus(Message):
    """As the ECU's own signed reports have it."""

    id: EcuId
    hardware: HardwareId
    primary: bool
    assigned: Name | None
    installed: Image | None
    rejections: list[Rejection]


class VehicleStatus(Message):
    id: Name
    last_seen: datetime | None
    ecus: list[EcuStatus]
