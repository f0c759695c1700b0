"""Inject the attacker's own image, in a well-formed package signed with the attacker's own keys."""

from attacker.attack import Situation
from attacker.tactics.injection import Injection, next_release


class MaliciousImage(Injection):
    kind = "malicious-image"
    image = "payload"

    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        self.offer_own_image(next_release(situation))
