"""Checks of a scenario's steps, so that a mistake is named before anything starts."""

from collections.abc import Collection, Sequence

from attacker.registry import known_attacks
from ota_core.config.forms import Place
from ota_core.crypto.algorithms import Suite
from ota_core.errors import InvalidInput, suggest
from ota_core.package.layout import digest_mode_for
from ota_service.messages.programs import MAX_CLOCK_OFFSET_SECONDS
from pqota.scenario.assembly import misflashed
from pqota.scenario.model.fleet import Group
from pqota.scenario.model.schema import Scenario
from pqota.scenario.model.steps import STOP, AttackSpec, Expectation, FaultSpec
from pqota.scenario.source import Source
from vehicle_client.simulation.api import ClientKind, FaultKind

_NEEDED_BEFORE = {
    "outcome": "attack",
    "recovered": "recover",
    "would_strand": "rotate",
    "stranded": "stage",
    "forgeable": "stage",
    "campaign": "campaign",
}


class Consistency:
    def __init__(self, scenario: Scenario, source: Source) -> None:
        self._scenario = scenario
        self._source = source
        self._variants = scenario.variants()

    def check(self) -> None:
        for variant in self._variants:
            self._check_digest(variant.signing, ("digest",))
        for index in range(len(self._scenario.steps)):
            self._check_step(index)

    def _check_digest(self, suite: str | None, place: Place) -> None:
        try:
            if suite:
                digest_mode_for(Suite.parse(suite), self._scenario.digest)
        except InvalidInput as error:
            raise self._source.error(place, str(error)) from None

    def _check_step(self, index: int) -> None:
        steps = self._scenario.steps
        step, place = steps[index], ("steps", index)
        for name in step.groups or ():
            known = dict.fromkeys(each for group in self._scenario.fleet for each in group.names)
            self._require_known("group", name, known, (*place, "vehicles"))
        # Over the whole matrix: a step that applies in no run would be a check that cannot fail.
        groups = [
            group
            for variant in self._variants
            for group in variant.fleet
            if step.selects(group) and variant.takes(step)
        ]
        if not groups:
            raise self._source.error(place, "this step applies to no vehicle")
        if step.released:
            self._check_images_fit(step.released, groups, (*place, "release"))
        if step.steer and not any(earlier.campaign for earlier in steps[:index]):
            raise self._source.error(place, "'steer' needs a step 'campaign' before it")
        self._check_none_is_retired(index, groups)
        if step.swap:
            if problem := misflashed(step.swap, self._scenario):
                raise self._source.error((*place, "swap", "runs"), problem)
            if not any(group.has(step.swap.hardware) for group in groups):
                raise self._source.error(place, f"none of these has a {step.swap.hardware!r}")
        if step.recover and not any(_steals(earlier.attack) for earlier in steps[:index]):
            raise self._source.error(place, "'recover' needs an attack with stolen keys before it")
        if change := step.rotate or step.recover:
            self._check_digest(change.to, place)
        if sum(earlier.wait or 0 for earlier in steps[: index + 1]) > MAX_CLOCK_OFFSET_SECONDS:
            raise self._source.error(place, "a scenario cannot last more than 100 years")
        if step.attack and step.attack.kind != STOP:
            self._check_attack(index, step.attack, groups)
        if step.fault:
            self._check_fault((*place, "fault"), step.fault, groups)
        if step.expect:
            self._check_expectation(index, step.expect, groups)

    def _check_none_is_retired(self, index: int, groups: Sequence[Group]) -> None:
        steps = self._scenario.steps
        step, retirements = steps[index], [each for each in steps[:index] if each.retire]
        gone = [group for group in groups if any(each.selects(group) for each in retirements)]
        if gone and (step.stage or step.groups or len(gone) == len(groups)) and not step.expect:
            message = f"this step needs {gone[0].name!r}, which has been retired"
            raise self._source.error(("steps", index), message)

    def _check_attack(self, index: int, attack: AttackSpec, groups: Sequence[Group]) -> None:
        place = ("steps", index, "attack")
        takes = known_attacks()[attack.kind].image
        if attack.image:
            built_for = self._hardware_of(attack.image, (*place, "image"))
            if attack.hardware not in (None, built_for) and takes != "published":
                message = f"{attack.image!r} is for {built_for!r}, not {attack.hardware!r}"
                raise self._source.error(place, message)
        aims = [(group, self._scenario.hardware_under_attack(index, group)) for group in groups]
        if not any(hardware for _, hardware in aims):
            raise self._source.error(place, "none of these vehicles has the ECU that it aims at")
        if takes != "replayed":
            return
        for group, hardware in aims:
            sent = self._scenario.images_sent(index, group)
            usable = [name for name in sent if self._scenario.images[name].hardware == hardware]
            if hardware and not any(attack.image in (None, name) for name in usable):
                wanted = repr(attack.image) if attack.image else f"an image for {hardware!r}"
                message = f"{attack.kind} replays {wanted}, which {group.name!r} has not been sent"
                raise self._source.error(place, message)

    def _check_fault(self, place: Place, fault: FaultSpec, groups: Sequence[Group]) -> None:
        if any(group.client is not ClientKind.UPTANE for group in groups):
            raise self._source.error(place, "faults are for the real agent: add 'client: uptane'")
        ecus = [ecu for group in groups for ecu in group.ecus if ecu.hardware == fault.hardware]
        if fault.hardware and not ecus:
            raise self._source.error(place, f"none of these vehicles has a {fault.hardware!r}")
        if fault.kind is FaultKind.SILENCE and any(ecu.primary for ecu in ecus):
            raise self._source.error(place, "only a Secondary can fall silent")

    def _check_expectation(self, index: int, expect: Expectation, groups: Sequence[Group]) -> None:
        place = ("steps", index, "expect")
        for field in ("running", "reported", "fell_back"):
            self._check_images_fit(getattr(expect, field) or [], groups, (*place, field))
        for field, action in _NEEDED_BEFORE.items():
            earlier = (getattr(step, action) for step in self._scenario.steps[:index])
            if field in expect.model_fields_set and not any(earlier):
                raise self._source.error(place, f"{field!r} needs a step {action!r} before it")

    def _check_images_fit(self, names: list[str], groups: Sequence[Group], place: Place) -> None:
        hardware = [self._hardware_of(name, place) for name in names]
        for name, built_for in zip(names, hardware, strict=True):
            if not any(group.has(built_for) for group in groups):
                message = f"{name!r} is for {built_for!r}, which none of these vehicles has"
                raise self._source.error(place, message)
            if hardware.count(built_for) > 1:
                raise self._source.error(place, f"two of these images are for {built_for!r}")

    def _hardware_of(self, image: str, place: Place) -> str:
        self._require_known("image", image, self._scenario.images, place)
        return self._scenario.images[image].hardware

    def _require_known(self, what: str, name: str, known: Collection[str], place: Place) -> None:
        if name not in known:
            raise self._source.error(place, f"unknown {what} {name!r}; {suggest(name, known)}")


def _steals(attack: AttackSpec | None) -> bool:
    if attack is None or attack.kind == STOP:
        return False
    return bool(attack.keys) or known_attacks()[attack.kind].keys == "classical"
