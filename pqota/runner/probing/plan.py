"""The releases of a whole scenario, later ones included, as one group meets them."""

from collections.abc import Hashable
from functools import cached_property

from pqota.fleet.kinds import gathered
from pqota.scenario.model.fleet import Group
from pqota.scenario.model.schema import Scenario

_TRAITS = {"encrypted", "supplier", "requires"}  # of an image, beside its hardware


class ReleasePlan:
    def __init__(self, scenario: Scenario, group: Group) -> None:
        self._images = scenario.images
        steps = [step for step in scenario.steps if step.selects(group) and scenario.takes(step)]
        fitted = (*group.ecus, *(step.swap for step in steps if step.swap))
        self._factory_images = [each.runs for each in fitted if each.runs]
        fitting = (
            [name for name in step.released if group.has(self._images[name].hardware)]
            for step in steps
        )
        self._releases = list(filter(None, fitting))
        self._sent = list(dict.fromkeys(name for each in self._releases for name in each))
        covered = {self._images[name].hardware for name in self._sent}
        self.uncovered = [each.hardware for each in group.ecus if each.hardware not in covered]

    def sequence(self) -> list[list[str]]:
        """The latest release of each shape, in the scenario's order."""
        shapes = gathered(self._releases, lambda names: frozenset(map(self._shape, names)))
        return sorted((alike[-1] for alike in shapes), key=self._releases.index)

    def template(self, hardware: str) -> str | None:
        """For hardware that no release covers, an image that the scenario has for it."""
        fitting = [name for name, image in self._images.items() if image.hardware == hardware]
        return max(reversed(fitting), key=lambda name: self._images[name].encrypted, default=None)

    @cached_property
    def secrets(self) -> dict[str, str]:
        """The encrypted images that the group is sent or could be, each with its hardware."""
        unsent = filter(None, map(self.template, self.uncovered))
        names = [*self._factory_images, *self._sent, *unsent]
        return {name: self._images[name].hardware for name in names if self._images[name].encrypted}

    def secrets_like(self, name: str) -> list[str]:
        """Those for which a copy of that one stands."""
        return [each for each in self.secrets if self._shape(each) == self._shape(name)]

    def is_ordinary(self, hardware: str) -> bool:
        """Whether nothing in the scenario sets it apart from other hardware without a release."""
        own = (image for image in self._images.values() if image.hardware == hardware)
        has_traits = any(each.model_dump(include=_TRAITS, exclude_defaults=True) for each in own)
        return hardware in self.uncovered and not has_traits

    def _shape(self, name: str) -> Hashable:
        return self._images[name].model_dump_json(include={"hardware", *_TRAITS})


def encrypts_everything(scenario: Scenario) -> bool:
    released = [scenario.images[name] for step in scenario.steps for name in step.released]
    return bool(released) and all(image.encrypted for image in released)
