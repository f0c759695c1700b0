"""Hardware and releases. A genuine image goes only on its own hardware, and never backwards."""

from ota_core.crypto.algorithms import Family
from ota_core.uptane.layout import EXTENSION, KeyRole, Repository
from pqota.attack_lab.features import Feature
from pqota.attack_lab.rig import Rig
from pqota.attack_lab.serving.keys import invalidly
from pqota.attack_lab.trial import TARGETS, trial

_CLAUSE = "Uptane 5.4.3.4"
_EPOCH = "formats.md, Metadata"


@trial("wrong-hardware", _CLAUSE, Feature.UPTANE)
def wrong_hardware(rig: Rig) -> None:
    """An image for other hardware is refused, however like the ECU's own its id is."""
    own = rig.ecu.hardware
    for other in (f"{own}-2", own[:-1], own.upper()):
        with rig.attack(f"a genuine image for {other!r}", *TARGETS) as update:
            update.offer.hardware = other


@trial("hardware-in-entry", _CLAUSE, Feature.UPTANE)
def in_entry(rig: Rig) -> None:
    """The ECU's hardware id is among the entry's `hardwareIds`."""
    own = rig.ecu.hardware
    for listed in ([f"{own}-2", own[:-1]], []):
        with rig.attack(f"an entry whose hardware ids are {listed}", *TARGETS) as update:
            update.put_in_entry("custom hardwareIds", listed)


@trial("hardware-in-director", _CLAUSE, Feature.UPTANE, Feature.DIRECTOR)
def in_director(rig: Rig) -> None:
    """The Director gives the ECU its true hardware id, which decides who may supply it."""
    directed = KeyRole.DIRECTOR_TARGETS
    with rig.attack("an entry that takes the ECU for other hardware", directed) as update:
        update.put_in_entry("custom hardwareIds", [rig.ecu.hardware, "other"])
        update.put_in_entry(f"custom ecuIdentifiers {rig.ecu.id} hardwareId", "other", directed)
    with rig.twin() as update:
        update.put_in_entry("custom hardwareIds", [rig.ecu.hardware, "other"])


@trial("hardware-in-package", "formats.md, Package", Feature.PACKAGES)
def in_package(rig: Rig) -> None:
    """The hardware id that the OEM signed into the package is the ECU's."""
    with rig.attack("other hardware's package, listed for this", KeyRole.IMAGE_PACKAGE) as update:
        update.offer.header = {"hardware_id": f"{rig.ecu.hardware}-2"}


@trial("release-rollback", _CLAUSE, Feature.UPTANE)
def release_rollback(rig: Rig) -> None:
    """The release counter never falls, however fresh the metadata."""
    rig.install()
    _older(rig, 99, twice=True)
    _older(rig, 0)
    with rig.honest("a release above 2^32") as update:
        update.offer.release = 2**32 + 1
    _older(rig, 2**32 - 1)
    with rig.twin() as update:
        update.offer.release = 2**32 + 2


@trial("release-remembered", _CLAUSE, Feature.UPTANE)
def remembered(rig: Rig) -> None:
    """The floor outlasts metadata that lists no image, and Roots that replace the keys."""
    rig.install()
    with rig.groundwork("no update", *TARGETS) as update:
        update.offers = []
    _older(rig, 99)
    for repository in Repository:
        rig.program.next_root(repository, *(r for r in KeyRole if r.repository is repository))
    rig.program.roots[Repository.DIRECTOR][-1].draft.put(f"{EXTENSION} epoch", 1)
    _older(rig, 99, "after new Roots, of which only the Director's has an epoch")


@trial("release-in-package", "formats.md, Package", Feature.PACKAGES)
def release_in_package(rig: Rig) -> None:
    """The counter that the OEM signed into the package never falls, whatever the metadata says."""
    rig.install()
    with rig.attack(
        "a package of release 99, listed as a later one", KeyRole.IMAGE_PACKAGE
    ) as update:
        update.offer.header = {"release": 99}


@trial("release-lockout", "Uptane 5.4.4", Feature.UPTANE, Feature.PACKAGES)
def lockout(rig: Rig) -> None:
    """A package that was refused does not raise the floor."""
    rig.install()
    with rig.groundwork("a badly signed release 5000", KeyRole.IMAGE_PACKAGE) as update:
        update.offer.release, update.offer.signing = 5000, invalidly(*Family)
    with rig.recovery("an honest release", harm="A package that it refused has locked it out."):
        pass


@trial("release-epoch", _EPOCH, Feature.UPTANE, Feature.EPOCHS)
def epoch(rig: Rig) -> None:
    """A higher epoch in the Image Root resets the floor, once."""
    with rig.honest("a thief's release 5000") as update:
        update.offer.release = 5000
    rig.program.epoch = 2
    with rig.recovery("a new epoch, and release 100", harm="A thief has locked it out.") as update:
        rig.program.next_root(Repository.IMAGE)
        update.offer.release = 100
    _older(rig, 99, "in the same epoch")
    rig.program.epoch = 1
    rig.program.next_root(Repository.IMAGE)
    _older(rig, 99, "under a Root with a lower epoch")


def _older(rig: Rig, release: int, when: str = "", *, twice: bool = False) -> None:
    what = f"release {release} in fresh metadata, which is older than what runs"
    with rig.attack(", ".join(filter(None, (what, when))), *TARGETS, twice=twice) as update:
        update.offer.release = release
