"""Inject the attacker's own image, in a well-formed package signed with the attacker's own keys."""

import hashlib
from pathlib import Path

from attacker.attack import Situation
from attacker.injection import Injection, next_release
from ota_core.package.signing import write_package
from ota_core.uptane.layout import KeyRole

_OWN_IMAGE_BYTES = 256 * 1024


class MaliciousImage(Injection):
    kind = "malicious-image"
    replays = False

    def __init__(self, situation: Situation) -> None:
        forge, order = situation.forge, situation.order
        release = next_release(situation)

        def write(path: Path) -> None:
            if order.payload:
                image = forge.payload(order.payload)
            else:
                filler = hashlib.shake_256(f"pqota attacker {situation.attack_id}".encode())
                image = forge.store_payload([filler.digest(_OWN_IMAGE_BYTES)])
            keys = list(forge.signers(situation.victim, KeyRole.IMAGE_PACKAGE).values())
            write_package(image, path, keys, hardware_id=order.hardware, release=release)

        recipe = (situation.attack_id, release)
        super().__init__(situation, forge.package(recipe, "security-update", write))
