"""The shared half of the attacks that try to get a package of their choosing installed."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from attacker.attack import Attack, Exchange, KeyUse, Situation, Substitute
from attacker.forge import ForgedPackage
from attacker.goals import Runs
from attacker.tactics.impostor import LISTING_ROLES, Impostor
from ota_core.config.fields import MAX_COUNTER
from ota_core.io.streams import file_chunks
from ota_core.package.signing import write_package
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.targets import Target

_OWN_IMAGE_BYTES = 256 * 1024
IMAGE_ROLES = (*LISTING_ROLES, Role.PACKAGE)


def next_release(situation: Situation) -> int:
    """A counter above any that the victim's ECU can have seen."""
    victim, hardware = situation.victim, situation.hardware
    images = [report.installed for report in victim.reports if report.hardware == hardware]
    images += [target.image for target in victim.directed if hardware in target.hardware_ids]
    floors = [situation.condition(ecu).floor for ecu in situation.ecus]
    return min(MAX_COUNTER, 1 + max([0, *floors, *(image.release for image in images if image)]))


def unassigned_image(situation: Situation) -> Target | None:
    victim = situation.victim
    running = [each.installed for each in victim.reports if each.ecu in situation.ecus]
    floor = max((image.release for image in running if image), default=0)
    taken = [*running, *(target.image for target in victim.directed)]
    for target in situation.recorder.published(victim):
        fits = situation.hardware in target.hardware_ids and target.image.release >= floor
        if (
            fits
            and situation.order.image in (None, target.image.name)
            and not any(map(target.image.is_same_software, taken))
        ):
            return target
    return None


class Injection(Attack):
    """Forges the metadata of each repository that it can sign for.

    If it cannot sign for the Director, it replaces a pending download or, with none pending, forges
    the Director's metadata all the same.
    """

    keys: ClassVar[KeyUse] = "optional"

    def __init__(self, situation: Situation) -> None:
        self._verifiers = verifiers = {*situation.first_to_check, *situation.ecus}
        self.situation = situation
        self.director = Impostor(situation, Repository.DIRECTOR, verifiers, LISTING_ROLES)
        self.images = Impostor(situation, Repository.IMAGE, verifiers, IMAGE_ROLES, self.director)
        self._substitutes: dict[str, Substitute] = {}

    def offer_own_image(self, release: int) -> None:
        """An old delegation is the last resort, since an ECU may have seen a later one."""
        if not self.images.can_sign(*IMAGE_ROLES):
            posing = (self.situation, Repository.IMAGE, self._verifiers, IMAGE_ROLES, self.director)
            self.images = Impostor(*posing, replays=True)
        self.inject(self.own_package(release), "offers its own image")

    def inject(self, package: ForgedPackage, deed: str) -> None:
        """Call this last in `__init__`. `deed` completes "The attacker ..."."""
        self._package = package
        self.goal = Runs.image(package.target.image)
        clauses = [*self.director.describe(), *self.images.describe()]
        for impostor, name in ((self.director, "Director"), (self.images, "Image")):
            if impostor.audience.checking(Role.TARGETS) and impostor.can_sign(*LISTING_ROLES):
                clauses.append(f"signs valid {name} metadata")
        self.method = f"The attacker {', '.join(clauses)}{' and ' if clauses else ''}{deed}."

    def direct_genuine(self, target: Target) -> None:
        deed = f"directs the genuine {target.image.name}, which is meant for other vehicles"
        self.inject(self.genuine_package(target), deed)

    def own_package(self, release: int) -> ForgedPackage:
        """The ordered payload, or some filler."""
        forge, payload = self.situation.forge, self.situation.order.payload

        def image() -> Path:
            filler = hashlib.shake_256(f"pqota attacker {self.situation.attack_id}".encode())
            return (
                forge.payload(payload)
                if payload
                else forge.store_payload([filler.digest(_OWN_IMAGE_BYTES)])
            )

        return self._signed(self.images.image_name, release, image)

    def genuine_package(self, target: Target) -> ForgedPackage:
        if self.images.lists_own_keys:  # under that Root, the OEM's signature counts for nothing
            return self.signed_again(target, target.image.release)
        return ForgedPackage(self.situation.recorder.package(target), target.for_ecus({}))

    def signed_again(self, target: Target, release: int) -> ForgedPackage:
        forge, package = self.situation.forge, self.situation.recorder.plain_package(target)
        return self._signed(target.image.name, release, lambda: forge.unpack(file_chunks(package)))

    def _signed(self, name: str, release: int, image: Callable[[], Path]) -> ForgedPackage:
        """With the best package keys at hand."""
        situation, keys = self.situation, list(self.images.signers(Role.PACKAGE).values())

        def write(path: Path) -> None:
            write_package(image(), path, keys, hardware_id=situation.hardware, release=release)

        signed_by = frozenset(key.public for key in keys)
        recipe = (situation.attack_id, name, situation.hardware, release, signed_by)
        return situation.forge.package(recipe, name, write)

    def intercept(self, exchange: Exchange) -> Substitute | None:
        if exchange.path == self.situation.poll_path:
            self._substitutes = self._plan_this_poll(exchange.honest_body())
        return (
            self._substitutes.get(exchange.path)
            or self.director.intercept(exchange)
            or self.images.intercept(exchange)
        )

    def _plan_this_poll(self, timestamp: bytes) -> dict[str, Substitute]:
        situation, target = self.situation, self._package.target
        victim, recorder = situation.victim, situation.recorder
        # With some of the keys it still forges, so that the missing ones are what stops it.
        pending, has_keys = situation.pending(), situation.stolen or self.director.lists_own_keys
        if pending and not pending.is_encrypted and not has_keys:
            return {victim.routes.target(pending.file_name): self._package.path}
        live = recorder.listing(victim, Repository.DIRECTOR, timestamp)
        owns_images = self.images.can_sign(*LISTING_ROLES)
        # The others' entries are kept only for the look of it: one could be stale, or too long.
        directed = situation.directed_with(target)
        if owns_images or self.director.can_sign(*LISTING_ROLES):
            directed = [target.for_ecus(situation.ecus)]
        plan: dict[str, Substitute] = {
            **self.director.listing(live, directed),
            victim.routes.target(target.file_name): self._package.path,
        }
        if owns_images and self.images.audience.checking(Role.TARGETS):
            live = recorder.listing(victim, Repository.IMAGE)
            plan |= self.images.listing(live, [target.undirected()])
        return plan
