"""What an attack is: one small class, made once for each victim."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from attacker.api import AttackOrder, Goal
from attacker.forge import Forge
from attacker.recorder import CheckIn, Recorder, Victim
from ota_core.uptane.targets import Target
from ota_service.errors import Conflict
from ota_service.relay import VehicleRequest

Substitute = bytes | Path


@dataclass(frozen=True)
class Situation:
    attack_id: str
    order: AttackOrder
    victim: Victim
    recorder: Recorder
    forge: Forge

    def oldest_capture(self) -> tuple[CheckIn, Target]:
        """The first check-in that directed the ordered image, or any image for the hardware."""
        for check_in in self.victim.check_ins:
            for target in check_in.directed:
                named = self.order.image in (None, target.image.name)
                if named and self.order.hardware in target.hardware_ids:
                    return check_in, target
        wanted = self.order.image or f"an image for {self.order.hardware}"
        raise Conflict(f"the attacker never saw {wanted} sent to {self.victim.routes.vehicle}")


class Attack(ABC):
    kind: ClassVar[str]
    replays: ClassVar[bool]
    """Whether `image` names something that was published, rather than a payload to inject."""

    goal: Goal

    @abstractmethod
    def __init__(self, situation: Situation) -> None:
        """Set `goal`, or raise `InvalidInput` if the attack cannot be mounted."""

    @abstractmethod
    def intercept(self, request: VehicleRequest) -> Substitute | None:
        """The body to send in place of the honest reply, or None to let that through."""
