"""Listing an image through a supplier whose keys the attacker holds."""

import re
from dataclasses import dataclass

from attacker.attack import Situation
from attacker.tactics.audience import Audience
from ota_core.crypto.algorithms import ALGORITHMS
from ota_core.uptane.delegations import fitting_steps
from ota_core.uptane.envelope import Signers
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.metadata import role_authority


@dataclass(frozen=True)
class BrokenSupplier:
    role: str
    signers: Signers
    image_name: str  # one that is delegated to it


def broken_supplier(situation: Situation, audience: Audience) -> BrokenSupplier | None:
    """One that may list images for the attacked hardware."""
    held, recorder = situation.stolen, situation.recorder
    live = situation.once(
        "Image Targets", lambda: recorder.listing(situation.victim, Repository.IMAGE)
    )
    if (delegations := live.targets.signed.delegations) is None:
        return None
    for name, role in (delegations.roles or {}).items():
        if not audience.would_take(Role.TARGETS, role, delegations.keys, held):
            continue
        for pattern in sorted(
            role.paths or (), key=lambda each: "*" not in each
        ):  # a new name first
            image = re.sub(r"[*?]", "x", pattern)
            steps = fitting_steps(delegations, image, situation.hardware)
            if image not in live.targets.signed.targets and steps and name in steps[0].roles:
                keys = role_authority(role, delegations.keys, ALGORITHMS).keys
                return BrokenSupplier(
                    name, {i: held[k] for i, k in keys.items() if k in held}, image
                )
    return None
