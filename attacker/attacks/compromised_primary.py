"""Own the Primary, so that a Secondary has only its own checks."""

from attacker.attack import Situation
from attacker.tactics.injection import Injection, next_release
from ota_service.messages.errors import Conflict
from ota_service.messages.simulation import Foothold


class CompromisedPrimary(Injection):
    kind = "compromised-primary"
    image = "payload"
    works_from_inside = True

    def __init__(self, situation: Situation) -> None:
        if situation.victim.primary in situation.ecus:
            raise Conflict(f"{situation.hardware} is the Primary: aim at a Secondary")
        super().__init__(situation, verifiers=situation.ecus)
        self.foothold = Foothold(owns_primary=True)
        package = self.own_package(next_release(situation))
        self.inject(package, "has the Primary push its own image to the Secondary, unchecked")
