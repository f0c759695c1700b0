"""Rollbacks of metadata. What the client has seen, it remembers after a restart."""

from ota_core.uptane.layout import KeyRole, Role
from pqota.attack_lab.features import Feature
from pqota.attack_lab.rig import Rig
from pqota.attack_lab.serving.drafts import nothing
from pqota.attack_lab.serving.program import SUPPLIER, repository_of
from pqota.attack_lab.serving.update import lister_of
from pqota.attack_lab.trial import (
    DOCUMENTS,
    SNAPSHOTS,
    TARGETS,
    TIMESTAMPS,
    by_file,
    title_of,
    trial,
)

_CLAUSES = by_file(
    timestamp="TUF 5.4.3.1, Uptane 5.4.4.4",
    snapshot="TUF 5.4.3.2, Uptane 5.4.4.5",
    targets="TUF 5.5.5, Uptane 5.4.4.5",
)


@trial("rollback", "TUF 5.4.3, Uptane 4.3.3")
def rollback(rig: Rig) -> None:
    """A recording of an earlier update does not take the client back."""
    first = rig.install()
    rig.install("a second honest update")
    with rig.attack("the first update again", *TIMESTAMPS) as update:
        update.replay(first, *TIMESTAMPS)


@trial("{role}-rollback", _CLAUSES, each=DOCUMENTS)
def version(rig: Rig, role: str) -> None:
    """The version of {file} never falls."""
    older = rig.install().serial - 1
    what = f"version {older} of {title_of(role)}, after version {older + 1}"
    with rig.attack(what, *TIMESTAMPS, twice=rig.is_thorough or role in TIMESTAMPS) as update:
        update[role].version = older


@trial("{role}-same-version", "TUF 5.4.3.1", each=TIMESTAMPS)
def same_version(rig: Rig, role: str) -> None:
    """A Timestamp of {repository} is discarded if it has the version of the trusted one."""
    seen = rig.install().serial
    with rig.attack("a Timestamp of the trusted version, with new content", role) as update:
        update[role].version = seen


@trial("{role}-rollback-by-root", _CLAUSES, each=TIMESTAMPS)
def through_root(rig: Rig, role: str) -> None:
    """A new Root of {repository} that keeps the online keys does not clear their versions."""
    older = rig.install().serial - 1
    rig.program.next_root(repository_of(role), KeyRole.of(repository_of(role), Role.ROOT))
    with rig.attack("a Root with new Root keys alone, and an older Timestamp", role) as update:
        update[role].version = older


@trial("{role}-listed-rollback", _CLAUSES, Feature.FULL_VERIFICATION, each=(*SNAPSHOTS, *TARGETS))
def listed_version(rig: Rig, role: str) -> None:
    """The version that is listed for {file} never falls, even if that file never arrived."""
    with rig.groundwork(f"an update that lacks {title_of(role)}", role) as listed:
        listed[role].sending = nothing()
    what = f"version {listed.serial - 1} of it, where version {listed.serial} was listed before"
    with rig.attack(what, lister_of(role), twice=True) as update:
        update[role].version = listed.serial - 1


@trial("{role}-keeps-files", "TUF 5.5.5, Uptane 5.4.4.5", each=SNAPSHOTS)
def keeps_files(rig: Rig, role: str) -> None:
    """A Snapshot of {repository} still lists every file that the last one did, and none older."""
    other = "meta other.json"
    with rig.honest("an update whose Snapshot lists one more file") as update:
        update[role].put(other, {"version": 5})
    with rig.attack("a Snapshot that no longer lists that file", role):
        pass
    with rig.attack("a Snapshot that lists an older version of that file", role) as update:
        update[role].put(other, {"version": 4})
    with rig.twin() as update:
        update[role].put(other, {"version": 5})


@trial("{role}-stored-rollback", "Uptane 5.4.4.6", Feature.UPTANE, each=(*TARGETS, SUPPLIER))
def stored_version(rig: Rig, role: str) -> None:
    """The version of {file} does not fall when new Timestamp keys clear the Snapshot."""
    older, repository = rig.install().serial - 1, repository_of(role)
    rig.program.next_root(repository, KeyRole.of(repository, Role.TIMESTAMP))
    what = f"new Timestamp keys, and an older version of {title_of(role)}"
    with rig.attack(what, *TIMESTAMPS) as update:
        update[role].version = older


@trial("{role}-factory-rollback", "Uptane 5.4.1", Feature.UPTANE, each=TIMESTAMPS)
def factory_version(rig: Rig, role: str) -> None:
    """Even the first Timestamp of {repository} is no older than the factory's."""
    with rig.factory() as shipped:
        pass
    with rig.attack("a Timestamp that is older than the factory's", role) as update:
        update[role].version = shipped.serial - 1
