"""Suppliers' delegations, as the Primary and a full Secondary both follow them."""

import pytest

from ota_core.uptane.delegations import Delegation
from support.backend import DIRECTOR, IMAGE
from support.keys import suite_keys
from vehicle_client.link.protocol import Bundle

ROLES = ["first", "second", "third", "fourth"]
NAME = "cockpit-1"


def keys(role):
    return suite_keys("ed25519+ml-dsa-44", ROLES.index(role))


def to(*roles, paths=("cockpit-*",), **options):
    return Delegation(
        {role: [key.public for key in keys(role)] for role in roles}, paths, **options
    )


@pytest.fixture
def arrange(car, backend):
    """Each role lists the `good` image that the Director wants, an `other` one, or nothing."""
    versions = {
        kind: backend.add_package(NAME, kind.encode(), "cockpit", 1) for kind in ("good", "other")
    }

    def publish(delegations, lists, nested=None):
        backend.delegations = delegations
        for role in ROLES:
            listed = [versions[lists[role]]] if role in lists else []
            backend.publish_delegated(role, keys(role), listed, (nested or {}).get(role, ()))
        backend.direct(versions["good"], "cockpit")
        backend.publish(IMAGE)
        backend.publish(DIRECTOR)

    return publish


CASES = {
    "one supplier": ([to("first")], {"first": "good"}, None, True),
    "another path": ([to("first", paths=["brake-*"])], {"first": "good"}, None, False),
    "its hardware": ([to("first", hardware_ids=["cockpit"])], {"first": "good"}, None, True),
    "other hardware": ([to("first", hardware_ids=["brake"])], {"first": "good"}, None, False),
    "never delegated to": ([to("first")], {"second": "good"}, None, False),
    "a miss moves on": ([to("first"), to("second")], {"second": "good"}, None, True),
    "the first answer stands": (
        [to("first"), to("second")],
        {"first": "other", "second": "good"},
        None,
        False,
    ),
    "terminating": ([to("first", terminating=True), to("second")], {"second": "good"}, None, False),
    "terminating, for other hardware": (
        [to("first", terminating=True, hardware_ids=["brake"]), to("second")],
        {"second": "good"},
        None,
        True,
    ),
    "terminating, and delegating further": (
        [to("first", terminating=True)],
        {"second": "good"},
        {"first": [to("second")]},
        True,
    ),
    "three deep": (
        [to("first")],
        {"third": "good"},
        {"first": [to("second")], "second": [to("third")]},
        True,
    ),
    "depth first": (
        [to("first"), to("second")],
        {"second": "other", "third": "good"},
        {"first": [to("third")]},
        True,
    ),
    "no wider than its parent": (
        [to("first", paths=["brake-*"])],
        {"second": "good"},
        {"first": [to("second", paths=["*"])]},
        False,
    ),
    "terminating, further down": (
        [to("first"), to("second")],
        {"second": "good"},
        {"first": [to("third", terminating=True)]},
        False,
    ),
    "a cycle": (
        [to("first"), to("third")],
        {"third": "good"},
        {"first": [to("second")], "second": [to("first")]},
        True,
    ),
    "two of two": (
        [to("first", "second", min_roles=2)],
        {"first": "good", "second": "good"},
        None,
        True,
    ),
    "one of two": ([to("first", "second", min_roles=2)], {"first": "good"}, None, False),
    "two that differ": (
        [to("first", "second", min_roles=2)],
        {"first": "good", "second": "other"},
        None,
        False,
    ),
    "two of three": (
        [to("first", "second", "third", min_roles=2)],
        {"first": "other", "second": "good", "third": "good"},
        None,
        True,
    ),
    "a tie goes to the earliest role": (
        [to(*ROLES, min_roles=2)],
        {"first": "good", "second": "other", "third": "other", "fourth": "good"},
        None,
        True,
    ),
    "a tie, the other way": (
        [to(*ROLES, min_roles=2)],
        {"first": "other", "second": "good", "third": "good", "fourth": "other"},
        None,
        False,
    ),
    "one voice through two members": (
        [to("first", "second", min_roles=2)],
        {"first": "good"},
        {"first": [to("second")]},
        False,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_lookup(car, arrange, refuses, case):
    *layout, is_found = CASES[case]
    arrange(*layout)
    if is_found:
        assert (car.update().rejection, car.runs("cockpit")) == (None, b"good")
    else:
        refuses("repositories-disagree")


def test_a_delegated_file_needs_the_keys_that_its_delegator_names(backend, arrange, refuses):
    arrange([to("first"), to("second")], {"second": "good"})
    backend.publish_delegated("first", keys("second"), [])
    backend.publish(IMAGE)
    refuses("bad-signature", "'first'")


def test_a_delegated_file_that_snapshot_lacks_ends_the_lookup(backend, arrange, refuses):
    arrange([to("first"), to("second")], {"second": "good"})
    del backend.delegated["first"]
    backend.publish(IMAGE)
    refuses("metadata-mismatch", "'first'")


def test_a_full_secondary_is_sent_only_the_roles_that_its_lookup_visits(car, arrange):
    arrange(
        [to("first"), to("second", paths=["brake-*"]), to("third"), to("fourth")], {"third": "good"}
    )
    sent = set()

    class Watching:
        def __init__(self, link):
            self.link = link

        def call(self, operation, body):
            if operation == "evaluate":
                sent.update(Bundle.model_validate_json(body[0]).files[IMAGE])
            return self.link.call(operation, body)

    assert list(car.update(Watching).installed) == ["cockpit"]
    assert sent == {
        f"{role}.json" for role in ("timestamp", "snapshot", "targets", "first", "third")
    }


@pytest.mark.parametrize("name", ["1.root", "2.root"])
def test_a_delegated_role_cannot_take_the_place_of_a_stored_root(car, backend, refuses, name):
    target = backend.add_package(NAME, b"good", "cockpit", 1)
    backend.delegations = [Delegation({name: [key.public for key in keys("first")]}, ["*"])]
    backend.publish_delegated(name, keys("first"), [target])
    backend.direct(target, "cockpit")
    backend.publish(IMAGE)
    backend.publish(DIRECTOR)
    before = car.metadata().get(f"image/{name}.json")
    refuses("malformed", name)
    assert car.metadata().get(f"image/{name}.json") == before
