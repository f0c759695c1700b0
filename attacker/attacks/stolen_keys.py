"""Get software installed that the operator did not choose, with whichever keys were stolen."""

from typing import ClassVar

from attacker.attack import KeyUse, Situation
from attacker.tactics.impostor import LISTING_ROLES
from attacker.tactics.injection import IMAGE_ROLES, Injection, unassigned_image
from ota_core.config.fields import MAX_COUNTER


class StolenKeys(Injection):
    """Its own image if it can sign for all of that; else a genuine one that was not assigned."""

    kind = "stolen-keys"
    image = "payload"
    keys: ClassVar[KeyUse] = "required"

    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        owns_images = self.images.can_sign(*IMAGE_ROLES)
        must_be_genuine = self.director.can_sign(*LISTING_ROLES) and not owns_images
        if must_be_genuine and (other := unassigned_image(situation)):
            self.direct_genuine(other)
        else:
            # The highest counter there is: no honest release can follow it without a reset.
            self.offer_own_image(MAX_COUNTER)
