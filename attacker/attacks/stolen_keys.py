"""Get software installed that the operator did not choose, with whichever keys were stolen."""

from typing import ClassVar

from attacker.attack import KeyUse, Situation
from attacker.tactics.impostor import LISTING_ROLES
from attacker.tactics.injection import Injection
from ota_core.config.fields import MAX_COUNTER
from ota_core.uptane.layout import Role
from ota_core.uptane.targets import Target


class StolenKeys(Injection):
    """Its own image if it can sign for all of that; else a genuine one that was not assigned."""

    kind = "stolen-keys"
    image = "payload"
    keys: ClassVar[KeyUse] = "required"

    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        owns_images = self.images.can_sign(*LISTING_ROLES, Role.PACKAGE)
        must_be_genuine = self.director.can_sign(*LISTING_ROLES) and not owns_images
        if must_be_genuine and (other := _unassigned(situation)):
            deed = f"directs the genuine {other.image.name}, which is meant for other vehicles"
            self.inject(self.genuine_package(other), deed)
        else:
            # The highest counter there is: no honest release can follow it without a reset.
            self.inject(self.own_package(MAX_COUNTER), "offers its own image")


def _unassigned(situation: Situation) -> Target | None:
    victim = situation.victim
    running = [each.installed for each in victim.reports if each.ecu in situation.ecus]
    floor = max((image.release for image in running if image), default=0)
    taken = [*running, *(target.image for target in victim.directed)]
    for target in situation.recorder.published(victim):
        fits = situation.hardware in target.hardware_ids and target.image.release >= floor
        if fits and not any(map(target.image.is_same_software, taken)):
            return target
    return None
