"""Consistency. Each file is the very one that the file above it lists."""

from ota_core.uptane.layout import KeyRole, Role
from pqota.attack_lab.features import Feature
from pqota.attack_lab.rig import Rig
from pqota.attack_lab.serving.drafts import ABSENT, Sending, near_miss, nothing
from pqota.attack_lab.serving.program import SUPPLIER, file_of, repository_of
from pqota.attack_lab.serving.update import lister_of
from pqota.attack_lab.signing import in_full, signed_well, telling_root
from pqota.attack_lab.trial import (
    ROOTS,
    SNAPSHOTS,
    TARGETS,
    TIMESTAMPS,
    by_file,
    title_of,
    trial,
)

_LISTED = (*SNAPSHOTS, *TARGETS, SUPPLIER)
_HASH_CLAUSES = by_file(snapshot="TUF 5.5.2, Uptane 5.4.4.5", targets="TUF 5.6.2")
_VERSION_CLAUSES = by_file(
    snapshot="TUF 5.5.4, Uptane 5.4.4.5", targets="TUF 5.6.4, Uptane 5.4.4.6"
)


@trial("{role}-hash", _HASH_CLAUSES, Feature.FULL_VERIFICATION, each=_LISTED)
def listed_hash(rig: Rig, role: str) -> None:
    """The hash and length of {file} are those that are listed for it."""
    with rig.attack(f"{title_of(role)}, where another hash is listed", role) as update:
        update.put_in_listing(role, "hashes sha256", near_miss)
    if rig.is_thorough or role in (KeyRole.DIRECTOR_SNAPSHOT, KeyRole.IMAGE_TARGETS):
        with rig.attack(f"{title_of(role)}, where a greater length is listed", role) as update:
            update.put_in_listing(role, "length", lambda length: length + 1)
        with rig.attack(f"{title_of(role)}, where a second, wrong hash is listed", role) as update:
            update.put_in_listing(role, "hashes sha512", "0" * 128)


@trial("{role}-version", _VERSION_CLAUSES, Feature.FULL_VERIFICATION, each=_LISTED)
def listed_version(rig: Rig, role: str) -> None:
    """The version inside {file} is the one that is listed for it."""
    steps = {"higher": 1, "lower": -1}
    for word, step in [*steps.items()][: 2 if in_full(rig, role) else 1]:
        with rig.attack(f"{title_of(role)}, with a {word} version than listed", role) as update:
            update[role].put("version", update.serial + step)


@trial("mix-and-match", "TUF 5.6.2 and 5.6.4, Uptane 4.3.3", Feature.FULL_VERIFICATION)
def mix_and_match(rig: Rig) -> None:
    """An earlier Targets does not pass under a later Snapshot."""
    with rig.withheld() as held:
        pass
    with rig.attack(
        "Snapshots that withdraw an image, with the Targets before", *TARGETS
    ) as update:
        update.replay(held)
        update.undirected, update.offer.listed_by = True, []
        for role in TARGETS:
            update[role].sending.alter = lambda _, old=held[role].data: old  # type: ignore[misc]


@trial("{role}-unlisted", "TUF 5.6.4, Uptane 5.4.4.6", each=[SUPPLIER])
def unlisted(rig: Rig, role: str) -> None:
    """Snapshot must list {file}."""
    with rig.factory() as shipped:  # or to drop it would be a rollback
        shipped[lister_of(role)].put(f"meta {file_of(role)}.json", ABSENT)
    with rig.attack("a Snapshot that does not list the supplier", lister_of(role)) as update:
        update[lister_of(role)].put(f"meta {file_of(role)}.json", ABSENT)


@trial("{repository}-required", "TUF 5, Uptane 5.4.4.2", each=TIMESTAMPS)
def required(rig: Rig, timestamp: str) -> None:
    """The cycle ends if a file of {repository} is missing or cannot be read."""
    failures = {
        "status 404": nothing(),
        "status 503": nothing(503),
        "a page of HTML": Sending(200, lambda _: b"<html>"),
    }
    with rig.withheld() as held:
        pass
    for turn, file in enumerate((Role.TIMESTAMP, Role.SNAPSHOT, Role.TARGETS)):
        role = KeyRole.of(repository_of(timestamp), file)
        for failure in failures if rig.is_thorough else [[*failures][turn]]:
            what = f"{failure} for {title_of(role)}, while an image is pending"
            with rig.attack(what, role) as update:
                update.replay(held)
                update[role].sending = failures[failure]
    with rig.twin() as update:
        update.replay(held)


@trial("{repository}-file-types", "TUF 4.2.1 and 4.3", Feature.FULL_VERIFICATION, each=ROOTS)
def file_types(rig: Rig, root: str) -> None:
    """Each file of {repository} states its own role, and a version of TUF that the client knows."""
    for file in (Role.TIMESTAMP, Role.SNAPSHOT, Role.TARGETS):
        role = KeyRole.of(repository_of(root), file)
        with rig.attack(f"{title_of(role)}, with the `_type` of a Root", role) as update:
            update[role].put("_type", Role.ROOT.value)
    with rig.attack(f"{title_of(role)}, with the `spec_version` 2.0.0", role) as update:
        update[role].put("spec_version", "2.0.0")
    with rig.attack("a new Root with the `_type` of Targets", root) as update:
        telling_root(update, root).put("_type", Role.TARGETS.value)
    signed_well(rig, root)
