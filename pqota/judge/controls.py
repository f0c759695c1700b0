"""Whether a blocked attack was seen to work. One that works on nobody shows nothing."""

from collections import defaultdict
from collections.abc import Iterable
from enum import Enum

from pqota.results.models import AttackResult, Outcome


class Doubt(Enum):
    """Why `blocked` may say nothing of the client."""

    CONTROL_HELD = "It did not succeed on its control either, so it has shown nothing."
    NO_CONTROL = "No control ran beside it, so this run does not show that the attack works."


def doubts(attacks: Iterable[AttackResult]) -> dict[str, Doubt]:
    """By step, for those that were blocked somewhere and succeeded nowhere."""
    steps = defaultdict(list)
    worked = set()
    for attack in attacks:
        steps[attack.id].append(attack)
        if _is_control(attack) and attack.outcome is Outcome.SUCCEEDED:
            worked.add(_means(attack))
    found = {}
    for step, results in steps.items():
        blocked = [each for each in results if each.outcome is Outcome.BLOCKED]
        if not blocked or any(each.outcome is Outcome.SUCCEEDED for each in results):
            continue
        if any(map(_is_control, results)):
            found[step] = Doubt.CONTROL_HELD
        elif not worked.issuperset(map(_means, blocked)):  # a control may have a step of its own
            found[step] = Doubt.NO_CONTROL
    return found


def control_caveats(attacks: list[AttackResult]) -> list[str]:
    """For the `caveats` of one run."""
    steps = {each.id: each for each in attacks}
    return [
        f"{steps[step].kind} at line {steps[step].line} was blocked. {doubt.value}"
        for step, doubt in doubts(attacks).items()
    ]


def _is_control(attack: AttackResult) -> bool:
    return (attack.client, attack.director) != ("uptane", "strict")


def _means(attack: AttackResult) -> object:
    return attack.kind, attack.signing, attack.hardware, tuple(attack.stolen_keys)
