"""The vehicle host's requests and replies."""

from enum import StrEnum

from pydantic import AwareDatetime

from ota_core.fields import EcuId, HardwareId, Name, Sha256, SuiteName
from ota_core.image import Image
from ota_core.uptane.layout import Repository
from ota_service.programs import Message
from vehicle_client.cycle import CycleResult
from vehicle_client.state import Verification


class ClientKind(StrEnum):
    UPTANE = "uptane"
    SIGNED_PACKAGE = "signed-package"
    UNPROTECTED = "unprotected"


class EcuSpec(Message):
    id: EcuId
    hardware: HardwareId
    primary: bool
    verification: Verification
    flashed: Image | None


class VehicleSpec(Message):
    id: Name
    client: ClientKind
    ecus: list[EcuSpec]


class FactoryOrder(Message):
    suite: SuiteName
    roots: dict[Repository, str]
    time: AwareDatetime
    vehicles: list[VehicleSpec]
    unhealthy_images: list[Sha256]


class Identities(Message):
    public_keys: dict[EcuId, list[str]]


class FaultKind(StrEnum):
    POWER_CUT = "power-cut"
    LINK_DROP = "link-drop"
    DISK_FULL = "disk-full"
    MOVING = "moving"
    SILENCE = "silence"
    BIT_FLIP = "bit-flip"
    CLEAR = "clear"


class Fault(Message):
    kind: FaultKind
    vehicles: list[Name]
    hardware: HardwareId | None = None
    write: int | None = None
    percent: int | None = None


class PollOrder(Message):
    vehicles: list[Name]


class RunningImage(Message):
    """Ground truth: the hash of the bytes in the slot that the platform last started."""

    sha256: Sha256
    release: int


class Running(Message):
    ecus: dict[EcuId, RunningImage | None]


class Traffic(Message):
    """HTTP bodies alone, as the client read and sent them."""

    requests: int
    bytes_down: int
    bytes_up: int


class Poll(Message):
    vehicle: Name
    cycle: CycleResult
    traffic: Traffic
    attacks_read: list[str]  # ids of the attacks whose altered bytes the client read
    faults_struck: list[FaultKind]
    running: dict[EcuId, RunningImage | None]


class Polls(Message):
    polls: list[Poll]
