"""Have an ECU install a genuine image that the operator did not choose for it."""

from attacker.attack import Situation
from attacker.tactics.injection import Injection, unassigned_image
from ota_service.messages.errors import Conflict


class PickImage(Injection):
    kind = "pick-image"
    image = "published"

    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        if (other := unassigned_image(situation)) is None:
            raise Conflict(
                f"the repository lacks an image for {situation.hardware} that it was not sent"
            )
        self.direct_genuine(other)
