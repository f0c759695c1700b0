"""The two repositories. The Director speaks to this vehicle, and never alone."""

from collections.abc import Sequence

from ota_core.uptane.layout import EXTENSION, KeyRole
from pqota.attack_lab.features import Feature
from pqota.attack_lab.rig import VEHICLE, Rig
from pqota.attack_lab.serving.drafts import ABSENT, near_miss
from pqota.attack_lab.serving.program import SUPPLIER
from pqota.attack_lab.trial import TIMESTAMPS, title_of, trial

_DIRECTED, _LISTED = KeyRole.DIRECTOR_TARGETS, KeyRole.IMAGE_TARGETS
_FILES = (KeyRole.DIRECTOR_TIMESTAMP, KeyRole.DIRECTOR_SNAPSHOT, _DIRECTED)
_UPTANE = (Feature.UPTANE, Feature.DIRECTOR)
_BOTH = (*_UPTANE, Feature.FULL_VERIFICATION)
_NAMING = "Uptane 5.2.3.1; formats.md, Metadata"
_VEHICLE = f"{EXTENSION} vehicle"


@trial("wrong-vehicle", _NAMING, *_UPTANE)
def wrong_vehicle(rig: Rig) -> None:
    """Another vehicle's metadata is refused, and its higher versions are not kept."""
    rig.install()
    with rig.attack("the metadata of car-2, at version 5000", _FILES[0]) as update:
        for role in _FILES:
            update[role].version = 5000
            update[role].put(_VEHICLE, "car-2")
    with rig.recovery("an honest update", harm="Another vehicle's versions have locked it out."):
        pass


@trial("{role}-vehicle", _NAMING, Feature.UPTANE, each=_FILES)
def named_vehicle(rig: Rig, role: str) -> None:
    """This very vehicle is named in {file}."""
    with rig.attack(f"{title_of(role)}, for {VEHICLE}0", role) as update:
        update[role].put(_VEHICLE, f"{VEHICLE}0")
    if role == _DIRECTED or rig.is_thorough:
        with rig.attack(f"{title_of(role)}, for no vehicle", role) as update:
            update[role].put(_VEHICLE, ABSENT)


@trial("director-delegates", "Uptane 5.4.4.6", *_UPTANE)
def delegates(rig: Rig) -> None:
    """The Director's Targets has no delegations."""
    rig.program.give_keys(SUPPLIER)
    with rig.attack("Targets that lists the image, and also delegates", _DIRECTED) as update:
        update.program.delegate(SUPPLIER, delegator=_DIRECTED)


@trial("director-ecu-twice", "Uptane 5.4.4.6", *_UPTANE)
def ecu_twice(rig: Rig) -> None:
    """The Director's Targets names no ECU twice."""
    with rig.attack("two images for one ECU", _DIRECTED) as update:
        update.offers.append(second := rig.new_offer())
        second.name += "-b"


@trial("director-stranger", "Uptane 5.4.4.6", *_UPTANE, Feature.PRIMARY)
def stranger(rig: Rig) -> None:
    """Every ECU in the Director's Targets is in this vehicle."""
    with rig.attack("an image for this ECU, and for one of another vehicle", _DIRECTED) as update:
        hardware = {"hardwareId": rig.ecu.hardware}
        update.put_in_entry("custom ecuIdentifiers car-2/gateway", hardware, _DIRECTED)


@trial("director-own-entry", "Uptane 5.4.3.3", *_UPTANE)
def own_entry(rig: Rig) -> None:
    """An ECU installs only the image that the Director lists under its own id."""
    with rig.attack("an image for the same hardware in another ECU", _DIRECTED) as update:
        update.offer.ecu += "-2"
    with rig.attack("an image for no ECU", _DIRECTED) as update:
        update.put_in_entry("custom ecuIdentifiers", {}, _DIRECTED)


@trial("director-withdraws", "Uptane 5.4.3.4", Feature.DIRECTOR)
def withdraws(rig: Rig) -> None:
    """An image that the Director no longer lists is not installed."""
    with rig.withheld() as held:
        pass
    with rig.attack("that package, and Targets that lists nothing", _DIRECTED) as update:
        update.replay(held)
        update.undirected = True


@trial("director-alone", "Uptane 5.4.4.2", Feature.IMAGE_REPOSITORY, Feature.FULL_VERIFICATION)
def alone(rig: Rig) -> None:
    """The Image repository must list the image, under the same name, now."""
    with rig.attack("an image that only the Director lists", _LISTED, twice=True) as update:
        update.offer.listed_by = []
    with rig.attack("an image that is listed under another name", _LISTED) as update:
        update[_LISTED].put("targets", lambda listed: {f"{k}-b": v for k, v in listed.items()})
    with rig.withheld() as held:
        pass
    with rig.attack(
        "that package, once the Image repository has dropped it", *TIMESTAMPS
    ) as update:
        update.replay(held, KeyRole.DIRECTOR_TIMESTAMP)
        update.offer.listed_by = []


@trial("repositories-agree-on-file", "Uptane 5.4.4.2", *_BOTH)
def agree_on_file(rig: Rig) -> None:
    """Both repositories give the package the same hashes and length."""
    _disagree(rig, "hash", "hashes sha256", near_miss, (_LISTED, _DIRECTED))
    _disagree(rig, "length", "length", lambda length: length + 1)
    _disagree(rig, "second hash", "hashes sha512", "0" * 128)


@trial("repositories-agree-on-use", "Uptane 5.4.4.2 and 5.2.3.1.1", *_BOTH)
def agree_on_use(rig: Rig) -> None:
    """Both repositories give the image the same hardware ids and release counter."""
    _disagree(rig, "hardware id", "custom hardwareIds", ["other"])
    _disagree(rig, "release counter", "custom releaseCounter", lambda release: release - 1)


@trial("repositories-agree-on-rest", "formats.md, Metadata", *_BOTH, Feature.PACKAGES)
def agree_on_rest(rig: Rig) -> None:
    """Both repositories agree on the image inside the package, and on its rules."""
    ours = f"custom {EXTENSION}"
    _disagree(rig, "hash for the image", f"{ours} image hashes sha256", near_miss)
    _disagree(rig, "`requires`", f"{ours} requires", {"other": 1})
    _disagree(rig, "`conflicts`", f"{ours} conflicts", ["other"])


def _disagree(
    rig: Rig, what: str, path: str, value: object, roles: Sequence[str] = (_LISTED,)
) -> None:
    for role in roles:
        with rig.attack(f"an entry with another {what} in {title_of(role)}", role) as update:
            update.put_in_entry(path, value, role)
