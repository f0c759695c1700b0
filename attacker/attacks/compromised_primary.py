"""Own the Primary, so that a Secondary has only its own checks."""

from attacker.attack import Situation
from attacker.tactics.injection import Injection, next_release


class CompromisedPrimary(Injection):
    kind = "compromised-primary"
    image = "payload"
    works_from_inside = True
    holds_primary = True

    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        package = self.own_package(next_release(situation))
        self.inject(package, "has the Primary push its own image to the Secondary, unchecked")
