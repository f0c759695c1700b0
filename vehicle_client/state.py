"""What an ECU is, and what it remembers beside its metadata."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from ota_core.algorithms import ALGORITHMS, Algorithm
from ota_core.errors import Unavailable
from ota_core.fields import first_problem
from ota_core.image import Image
from ota_core.uptane.messages import Rejection
from vehicle_client.ports import Storage

Slot = Literal["a", "b"]
_RECORD = "state.json"


class Verification(StrEnum):
    FULL = "full"
    PARTIAL = "partial"


@dataclass(frozen=True)
class EcuConfig:
    vehicle: str
    id: str
    hardware: str
    verification: Verification = Verification.FULL
    algorithms: Collection[Algorithm] = ALGORITHMS


class EcuState(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    time: AwareDatetime
    time_keys: list[str]  # attested time may fall only once Root has replaced these
    active: Slot = "a"
    images: dict[Slot, Image] = {}
    floor: int = 0
    unhealthy: Image | None = None
    report_counter: int = 0
    rejection: Rejection | None = None


class StateRecord:
    """One record, so that each change is a single atomic write."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        data = storage.read(_RECORD)
        if data is None:
            raise Unavailable("this ECU has not been provisioned")
        try:
            self.current = EcuState.model_validate_json(data)
        except ValidationError as error:
            raise Unavailable(f"this ECU's state cannot be read: {first_problem(error)}") from None

    @staticmethod
    def store(storage: Storage, state: EcuState) -> None:
        storage.write(_RECORD, state.model_dump_json().encode())

    def change(self, **fields: Any) -> None:
        changed = self.current.model_copy(update=fields)
        if changed != self.current:
            self.store(self._storage, changed)
            self.current = changed
