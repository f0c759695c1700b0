"""Offer an ECU a genuine package that was built for other hardware."""

from attacker.attack import Situation
from attacker.tactics.injection import Injection
from ota_service.messages.errors import Conflict


class WrongHardware(Injection):
    kind = "wrong-hardware"
    image = "published"

    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        foreign = [
            target
            for target in situation.recorder.published(situation.victim)
            if situation.hardware not in target.hardware_ids
            if situation.order.image in (None, target.image.name)
        ]
        if not foreign:
            wanted = situation.order.image or "an image"
            raise Conflict(f"the repository lacks {wanted} for other hardware than the ECU's")
        chosen = max(foreign, key=lambda target: target.image.release)
        deed = f"offers {situation.hardware} the genuine {chosen.image.name}"
        self.inject(self.genuine_package(chosen), deed)
