"""Rewrite the Roots in each ECU's storage, and then offer an image that they vouch for."""

from attacker.attack import Situation
from attacker.tactics.injection import Injection, next_release
from ota_core.uptane.layout import Repository
from ota_service.messages.errors import Conflict
from ota_service.messages.simulation import Foothold


class TrustStoreSwap(Injection):
    """With no keys it plants foreign Roots; with retired keys, the genuine Roots that list them."""

    kind = "trust-store-swap"
    image = "payload"
    works_from_inside = True

    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        impostors = {Repository.DIRECTOR: self.director, Repository.IMAGE: self.images}
        if situation.stolen:
            planted = {name: impostor.revert() for name, impostor in impostors.items()}
            deed = "puts genuine older Roots back in the vehicle's storage"
        else:
            planted = {name: impostor.usurp() for name, impostor in impostors.items()}
            deed = "plants Roots of its own in the vehicle's storage"
        if not any(planted.values()):
            raise Conflict(
                "no older Root lists the stolen keys: rotate, and steal the retired ones"
            )
        self.foothold = Foothold(
            planted_roots={
                name: {root.version: root.data.decode() for root in chain}
                for name, chain in planted.items()
                if chain
            }
        )
        self.inject(self.own_package(next_release(situation)), f"{deed}, then offers its own image")
