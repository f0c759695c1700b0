"""Delegations. A supplier lists only what it was given, and only in its turn."""

from ota_core.crypto.algorithms import Family
from ota_core.uptane.layout import KeyRole
from pqota.attack_lab.features import Feature
from pqota.attack_lab.rig import Rig
from pqota.attack_lab.serving.drafts import near_miss, nothing
from pqota.attack_lab.serving.keys import by, invalidly
from pqota.attack_lab.trial import trial

_TOP = KeyRole.IMAGE_TARGETS
_FIRST, _SECOND, _INNER = "image/first", "image/second", "image/inner"
_NEEDS = (Feature.IMAGE_REPOSITORY, Feature.FULL_VERIFICATION, Feature.DELEGATIONS)
_SEARCH = "TUF 5.6.7, Uptane 5.4.4.7"
_STATED = "formats.md, Delegations"


@trial("delegation-path", _SEARCH, *_NEEDS)
def path(rig: Rig) -> None:
    """A supplier lists only images whose whole name matches its paths."""
    rig.program.delegate(_FIRST, paths=["app-?"])
    rig.program.listers = [_FIRST]
    for name in ("app-10", "other-app-1"):
        with rig.attack(f"{name}, from a supplier of `app-?`", _TOP) as update:
            update.offer.name = name
    with rig.twin() as update:
        update.offer.name = "app-1"


@trial("delegation-hardware", "Uptane 5.4.4.7", *_NEEDS, Feature.UPTANE)
def hardware(rig: Rig) -> None:
    """A supplier lists only images for the hardware that it was given."""
    rig.program.listers = [_FIRST]
    _known(rig, _FIRST)
    for allowed in ([f"{rig.ecu.hardware}-2"], []):
        with rig.attack(f"an image from a supplier for {allowed}", _TOP) as update:
            update.program.delegate(_FIRST, hardware_ids=allowed)
    rig.program.delegate(_FIRST, hardware_ids=[rig.ecu.hardware])


@trial("delegation-absent", _SEARCH, *_NEEDS)
def absent(rig: Rig) -> None:
    """A role that is no longer delegated to lists nothing, though Snapshot still has its file."""
    rig.program.delegate(_FIRST)
    rig.program.listers = [_FIRST]
    with rig.withheld() as held:
        pass
    with rig.attack("that package, once the delegation has been removed", _TOP) as update:
        update.replay(held, _FIRST)
        update.program.grants = []


@trial("delegation-terminating", _SEARCH, *_NEEDS)
def terminating(rig: Rig) -> None:
    """The search ends at a terminating delegation that fits, at any depth."""
    rig.program.listers = [_SECOND]
    _known(rig, _FIRST, _SECOND, _INNER)
    with rig.attack("an image from the role after a terminating one", _TOP) as update:
        update.program.delegate(_FIRST, terminating=True)
        update.program.delegate(_SECOND)
    rig.program.delegate(_FIRST)
    rig.program.delegate(_SECOND)
    with rig.attack("the same, where the terminating one is a level down", _FIRST) as update:
        update.program.delegate(_INNER, delegator=_FIRST, terminating=True)
    rig.program.delegate(_INNER, delegator=_FIRST)


@trial("delegation-order", _SEARCH, *_NEEDS)
def order(rig: Rig) -> None:
    """The first role that lists an image decides, in a search that goes depth first."""
    # Not in the order of their names, which a client might sort by.
    rig.program.delegate(_SECOND)
    rig.program.delegate(_INNER, delegator=_SECOND)
    rig.program.delegate(_FIRST)
    for earlier in (_TOP, _SECOND, _INNER):
        with rig.attack(
            f"an image that {earlier}, which comes first, lists otherwise", _TOP
        ) as update:
            update.offer.listed_by = [earlier, _FIRST]
            update.put_in_entry("hashes sha256", near_miss, earlier)
    with rig.twin() as update:
        update.offer.listed_by = [_INNER, _FIRST]
        update.put_in_entry("hashes sha256", near_miss, _FIRST)


@trial("delegation-bad-role", _SEARCH, *_NEEDS)
def bad_role(rig: Rig) -> None:
    """A role whose file is missing or invalid ends the search, and is not passed over."""
    rig.program.delegate(_FIRST)
    rig.program.delegate(_SECOND)
    rig.program.listers = [_SECOND]
    with rig.attack("an image from the role after one that is badly signed", _FIRST) as update:
        update[_FIRST].signing = invalidly(*Family)
    with rig.attack("an image from the role after one that is missing", _FIRST) as update:
        update[_FIRST].sending = nothing()


@trial("delegation-nested", _SEARCH, *_NEEDS)
def nested(rig: Rig) -> None:
    """A supplier passes on only what it was given, and names the keys of its own supplier."""
    rig.program.delegate(_FIRST)
    rig.program.delegate(_INNER, delegator=_FIRST, paths=["*"])
    rig.program.listers = [_INNER]
    with rig.attack("an image outside the outer role's paths", _TOP) as update:
        update.offer.name = "other-1"
    with rig.attack("an inner role's file, signed by the outer role", _INNER) as update:
        update[_INNER].signing = by(rig.program.roles[_FIRST].enough)


@trial("delegation-sibling", "TUF 5.6.3, Uptane 5.4.4.6", *_NEEDS)
def sibling(rig: Rig) -> None:
    """One supplier's keys do not sign for another, though one list holds the keys of both."""
    rig.program.delegate(_FIRST, paths=["other-*"])
    rig.program.delegate(_SECOND)
    rig.program.listers = [_SECOND]
    with rig.attack("a supplier's file, signed by another supplier", _SECOND) as update:
        update[_SECOND].signing = by(rig.program.roles[_FIRST].enough)


@trial("delegation-cycle", "TUF 5.6.7.1", *_NEEDS, honest=True)
def cycle(rig: Rig) -> None:
    """The search gets past two roles that delegate to each other."""
    rig.program.delegate(_FIRST)
    rig.program.delegate(_INNER, delegator=_FIRST)
    rig.program.delegate(_FIRST, delegator=_INNER)
    rig.program.delegate(_SECOND)
    rig.program.listers = [_SECOND]
    rig.install("an image from the role after a cycle")


@trial("delegation-limits", _STATED, *_NEEDS, Feature.LIMITS)
def limits(rig: Rig) -> None:
    """A search visits at most 64 roles, and none is named like a Root's file."""
    roles, lookalike = [f"image/role-{number}" for number in range(65)], "image/1.root"
    rig.program.give_keys(lookalike)
    rig.program.roles |= dict.fromkeys(roles, rig.program.roles[lookalike])
    with rig.attack("an image from a role named `1.root`", _TOP) as update:
        update.program.delegate(lookalike)
        update.offer.listed_by = [lookalike]
    for role in roles:
        rig.program.delegate(role)
    with rig.attack("an image from the 65th role", _TOP) as update:
        update.offer.listed_by = roles[-1:]
    rig.program.listers = roles[-2:]


@trial("delegation-multi-role", "Uptane 5.4.4.8", *_NEEDS, Feature.MULTI_ROLE)
def multi_role(rig: Rig) -> None:
    """Enough roles of a multi-role delegation list the very same entry, within its paths."""
    rig.program.delegate(_FIRST, _SECOND)
    rig.program.listers = [_FIRST, _SECOND]
    with rig.attack("an image that one of the two roles lists", _FIRST) as update:
        update.offer.listed_by = [_FIRST]
    with rig.attack("an image whose hash the two roles disagree on", _SECOND) as update:
        update.put_in_entry("hashes sha256", near_miss, _SECOND)
    with rig.attack("an image whose release the two roles disagree on", _SECOND) as update:
        update.put_in_entry("custom releaseCounter", 1, _SECOND)
    with rig.attack("an image of both roles, outside their paths", _TOP) as update:
        update.offer.name = "other-1"


def _known(rig: Rig, *roles: str) -> None:
    """Snapshot may never drop a file, so these are in it from the start."""
    for role in roles:
        rig.program.give_keys(role)
