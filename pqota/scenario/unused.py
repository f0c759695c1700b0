"""What a scenario says to no effect. Each is a sentence, which stands beside the verdict."""

from collections.abc import Iterable, Iterator

from pqota.scenario.model.fleet import ListedGroup
from pqota.scenario.model.schema import Scenario
from vehicle_client.simulation.api import ClientKind


def unused_parts(scenario: Scenario) -> Iterator[str]:
    matrix = scenario.matrix
    is_given = "signing" in scenario.model_fields_set
    if is_given and matrix.signing and scenario.signing not in matrix.signing:
        yield f"'signing: {scenario.signing}' is not used, because the matrix replaces it."
    chosen = [each.name for each in scenario.fleet if each.client is not ClientKind.UPTANE]
    if matrix.client and chosen:
        yield f"The client of {_listed(chosen)} is not used, because the matrix replaces it."
    used = {group.link for group in scenario.fleet}
    if links := [name for name in scenario.links if name not in used]:
        yield f"No vehicle uses the link {_listed(links, 'or')}."
    sent = set(_images_sent(scenario))
    if images := [name for name in scenario.images if name not in sent]:
        yield f"No ECU starts with the image {_listed(images, 'or')}, and no step sends it."


def vehicles_left_out(scenario: Scenario) -> Iterator[str]:
    groups = [group for group in scenario.fleet if isinstance(group, ListedGroup)]
    listed = sum(len(group.listed) for group in groups)
    if left_out := listed - sum(group.count for group in groups):
        yield f"--vehicles leaves out {left_out:,} of the {listed:,} listed vehicles."


def _images_sent(scenario: Scenario) -> Iterator[str | None]:
    yield from scenario.factory_images
    for step in scenario.steps:
        yield from step.released
        yield step.attack.image if step.attack else step.swap.runs if step.swap else None


def _listed(names: Iterable[str], conjunction: str = "and") -> str:
    *others, last = map(repr, names)
    return f"{', '.join(others)} {conjunction} {last}" if others else last
