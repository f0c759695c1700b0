import hashlib
from itertools import permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloud_repo.inventory.selection import EcuPosition, Software, select
from ota_core.package.image import Image
from ota_core.uptane.targets import Target


def image(name, requires=None, conflicts=()):
    """`a2` is release 2 for the hardware `a`."""
    sha256 = hashlib.sha256(name.encode()).hexdigest()
    return Target(
        length=1,
        sha256=sha256,
        hardware_ids=[name[0]],
        image=Image(name=name, length=1, sha256=sha256, release=int(name[1:])),
        requires=requires or {},
        conflicts=list(conflicts),
    )


def ecu(installed, wanted=None, group=0, name=None):
    hardware = installed.hardware_ids[0]
    assigned = wanted.image.name if wanted else None
    running = Software(installed.image, installed)
    return EcuPosition(name or hardware, hardware, running, assigned, wanted, group)


A1, A2, B1, B2 = map(image, ("a1", "a2", "b1", "b2"))
A2_NEEDS_B2, B2_NEEDS_A2 = image("a2", {"b": 2}), image("b2", {"a": 2})
CASES = {
    "met by what is installed": ([ecu(A1, A2_NEEDS_B2, 1), ecu(B2)], "a2", None),
    "met by its own group": ([ecu(A1, A2_NEEDS_B2, 1), ecu(B1, B2_NEEDS_A2, 1)], "a2 b2", None),
    "another group might fall back": (
        [ecu(A1, A2_NEEDS_B2, 2), ecu(B1, B2, 1)],
        "a1 b2",
        "a2 requires b>=2, and b runs release 1",
    ),
    "the whole group waits": (
        [ecu(A1, image("a2", {"c": 1}), 1), ecu(B1, B2, 1)],
        "a1 b1",
        "a2 requires a c, and the vehicle has none",
    ),
    "every ECU of the hardware must qualify": (
        [ecu(A1, A2_NEEDS_B2, 1), ecu(B2), ecu(B1, name="rear")],
        "a1",
        "a2 requires b>=2, and rear runs release 1",
    ),
    "it conflicts with what is installed": (
        [ecu(A1, image("a2", conflicts=["b1"]), 1), ecu(B1)],
        "a1",
        "a2 conflicts with b1, which b runs",
    ),
    "what is installed conflicts with it": (
        [ecu(A1, A2, 1), ecu(image("b1", conflicts=["a2"]))],
        "a1",
        "b1 conflicts with a2, which a would run",
    ),
    "its group replaces the conflict": (
        [ecu(A1, image("a2", conflicts=["b1"]), 1), ecu(B1, B2, 1)],
        "a2 b2",
        None,
    ),
    "the earlier of two rival groups goes": (
        [ecu(A1, A2, 2), ecu(B1, image("b2", conflicts=["a2"]), 1)],
        "a1 b2",
        "b2 conflicts with a2, which a would run",
    ),
    "it would break what is installed": (
        [ecu(A2, A1, 1), ecu(B2_NEEDS_A2)],
        "a2",
        "b2 requires a>=2, and a would run release 1",
    ),
    "a member was withdrawn": (
        [ecu(A1, A2, 1), EcuPosition("b", "b", None, "b2", None, 1)],
        "a1",
        "b2 is no longer published",
    ),
}


@pytest.mark.parametrize(("ecus", "directed", "reason"), CASES.values(), ids=CASES)
def test_dependencies_and_conflicts_decide_what_is_directed(ecus, directed, reason):
    selection = select(ecus)
    assert sorted(selection.targets) == directed.split()
    assert set(selection.held_back.values()) == ({reason} if reason else set())


@st.composite
def vehicles(draw):
    def any_image(hardware, release):
        others = [other for other in "abc" if other != hardware]
        requires = draw(st.dictionaries(st.sampled_from(others), st.integers(1, 2), max_size=1))
        names = [f"{other}{number}" for other in others for number in (1, 2)]
        conflicts = draw(st.lists(st.sampled_from(names), max_size=1))
        return image(f"{hardware}{release}", requires, conflicts)

    return [ecu(any_image(each, 1), any_image(each, 2), draw(st.integers(1, 3))) for each in "abc"]


def broken_rules(targets):
    return {
        (own.image.name, other.image.name)
        for own, other in permutations(targets, 2)
        if other.image.name in own.conflicts
        or other.image.release < own.requires.get(other.hardware_ids[0], 0)
    }


@given(vehicles())
def test_no_mix_of_success_and_fallback_breaks_a_rule(ecus):
    directed = select(ecus).targets
    before = broken_rules([each.installed.target for each in ecus])
    for succeeds in product([False, True], repeat=3):
        after = [
            each.wanted
            if each.assigned in directed and succeeds[each.group - 1]
            else each.installed.target
            for each in ecus
        ]
        assert broken_rules(after) <= before
