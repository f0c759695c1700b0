"""The attacker's requests and replies."""

from ota_core.fields import HardwareId, Name, Sha256
from ota_service.programs import Message


class AttackOrder(Message):
    kind: str
    vehicles: list[Name]
    hardware: HardwareId
    image: Name | None = None  # one that was published, for an attack that replays
    payload: Sha256 | None = None  # one that was uploaded, for an attack that injects


class Goal(Message):
    """The attack has succeeded once an ECU of its hardware runs this."""

    sha256: Sha256
    release: int


class AttackStatus(Message):
    goals: dict[Name, Goal]
    crash: str | None


class Ceasefire(Message):
    vehicles: list[Name]
