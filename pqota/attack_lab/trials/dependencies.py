"""Rules between images. The Primary holds the Director to what the OEM has signed."""

from ota_core.crypto.algorithms import Family
from ota_core.uptane.layout import KeyRole
from pqota.attack_lab.features import Feature
from pqota.attack_lab.rig import PRIMARY, SECONDARY, Rig, Setup
from pqota.attack_lab.serving.drafts import nothing
from pqota.attack_lab.serving.keys import invalidly
from pqota.attack_lab.trial import TARGETS, trial

_CLAUSE = "formats.md, Metadata"
_NEEDS = (Feature.DEPENDENCIES, Feature.PRIMARY)
_VEHICLE = Setup(watched=(PRIMARY, SECONDARY), secondary="full")


@trial("own-rules", _CLAUSE, *_NEEDS)
def own_rules(rig: Rig) -> None:
    """An image is refused if no state of this vehicle can meet its `requires` or `conflicts`."""
    own = rig.ecu.hardware
    with rig.attack("an image that requires an ECU which the vehicle lacks", *TARGETS) as update:
        update.offer.rules = {"requires": {"other": 1}}
    with rig.attack("an image that requires a later release on its own ECU", *TARGETS) as update:
        update.offer.rules = {"requires": {own: update.serial + 1}}
    with rig.attack("an image that conflicts with itself", *TARGETS) as update:
        update.offer.rules = {"conflicts": [update.offer.name]}
    with rig.twin() as update:
        update.offer.rules = {"requires": {own: update.serial}, "conflicts": ["other"]}


@trial("rules-between-ecus", _CLAUSE, *_NEEDS, setup=_VEHICLE)
def between_ecus(rig: Rig) -> None:
    """An image's `requires` and `conflicts` hold against the other ECU, now and later."""
    with rig.attack("an image that requires what the Secondary lacks", *TARGETS) as update:
        update.offer.rules = {"requires": {SECONDARY.hardware: 1}}
    with rig.honest("an image for each ECU") as update:
        update.offers.append(brake := rig.new_offer(SECONDARY))
        brake.rules = {"conflicts": ["app-unwanted"]}
    with rig.attack("an image that requires a later release there", *TARGETS) as update:
        update.offer.rules = {"requires": {SECONDARY.hardware: brake.release + 1}}
    with rig.attack("an image that conflicts with the Secondary's", *TARGETS) as update:
        update.offer.rules = {"conflicts": [brake.name]}
    with rig.attack("an image that the Secondary's conflicts with", *TARGETS) as update:
        update.offer.name = "app-unwanted"
    with rig.twin() as update:
        update.offer.rules = {"requires": {SECONDARY.hardware: brake.release}}


@trial("partial-bundle", "Uptane 4.3.2; formats.md, Metadata", *_NEEDS, setup=_VEHICLE)
def partial_bundle(rig: Rig) -> None:
    """The images of a group are activated together, or not at all."""
    for what in ("missing", "badly signed", None):
        step = rig.attack(f"a group whose second package is {what}", KeyRole.IMAGE_PACKAGE)
        with step if what else rig.twin() as update:
            update.offers.append(brake := rig.new_offer(SECONDARY))
            update.offer.rules = brake.rules = {"group": f"release-{update.serial}"}
            if what == "missing":
                brake.sending = nothing()
            elif what:
                brake.signing = invalidly(*Family)
