"""Listing an image through a supplier whose keys the attacker holds."""

import re
from dataclasses import dataclass

from tuf.api.metadata import Targets

from attacker.attack import Situation
from attacker.tactics.audience import Audience
from ota_core.crypto.algorithms import ALGORITHMS
from ota_core.uptane.delegations import fitting_steps
from ota_core.uptane.envelope import Signers
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.metadata import Document, role_authority


@dataclass(frozen=True)
class BrokenSupplier:
    role: str
    signers: Signers
    image_name: str  # one that is delegated to it
    delegator: Document[Targets]  # the genuine Image Targets that names those keys
    is_replayed: bool  # a later Image Targets has taken that one's place


def broken_suppliers(
    situation: Situation, audience: Audience, *, replays: bool
) -> list[BrokenSupplier]:
    """Those that may list images for the attacked hardware: today, then as it was further back."""
    recorder, victim = situation.recorder, situation.victim
    live = situation.once("Image Targets", lambda: recorder.listing(victim, Repository.IMAGE))
    history = [live.targets]
    if replays and live.snapshot.signed.meta.keys() != {f"{Role.TARGETS}.json"}:
        history += situation.once(
            "earlier Image Targets", lambda: recorder.image_targets_before(victim, live.targets)
        )
    return [
        BrokenSupplier(*found, targets, is_replayed=targets is not live.targets)
        for targets in history
        if (found := _broken_in(targets.signed, situation, audience))
    ]


def _broken_in(
    targets: Targets, situation: Situation, audience: Audience
) -> tuple[str, Signers, str] | None:
    if (delegations := targets.delegations) is None:
        return None
    held = situation.stolen
    for name, role in (delegations.roles or {}).items():
        if not audience.would_take(Role.TARGETS, role, delegations.keys, held):
            continue
        new_names_first = sorted(role.paths or (), key=lambda each: "*" not in each)
        for image in (re.sub(r"[*?]", "x", pattern) for pattern in new_names_first):
            steps = fitting_steps(delegations, image, situation.hardware)
            if image not in targets.targets and steps and name in steps[0].roles:
                keys = role_authority(role, delegations.keys, ALGORITHMS).keys
                return name, {i: held[k] for i, k in keys.items() if k in held}, image
    return None
