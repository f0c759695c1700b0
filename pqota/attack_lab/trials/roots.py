"""Roots. Each follows from the one before, and the keys that it replaces are dead."""

from collections.abc import Sequence
from dataclasses import replace

from ota_core.crypto.algorithms import Family
from ota_core.uptane.layout import KeyRole, Repository
from ota_core.uptane.tuf_keys import ListedKey
from pqota.attack_lab.features import Feature
from pqota.attack_lab.rig import Rig
from pqota.attack_lab.serving.keys import LabKey, by, invalidly
from pqota.attack_lab.serving.program import SUPPLIER, repository_of
from pqota.attack_lab.signing import (
    SIGNATURE_CLAUSES,
    SIGNED,
    signed_badly,
    signed_well,
    telling_root,
)
from pqota.attack_lab.trial import ROOTS, SNAPSHOTS, TARGETS, TIMESTAMPS, title_of, trial


@trial("{role}-old-keys", SIGNATURE_CLAUSES, each=ROOTS)
def old_keys(rig: Rig, role: str) -> None:
    """A new Root of {repository} is signed by the Root keys that the client already trusts."""
    with rig.attack("a new Root that only its own keys have signed", role, twice=True) as update:
        telling_root(update, role, old=by([]))
    others = [
        key for name, keys in rig.program.roles.items() if name != role for key in keys.listed
    ]
    if rig.is_thorough or role is KeyRole.IMAGE_ROOT:
        with rig.attack("a new Root signed by its own keys and every other role's", role) as update:
            telling_root(update, role, old=by(others))
        with rig.attack("a new Root whose old keys have signed other content", role) as update:
            telling_root(update, role, old=invalidly(*Family))
    signed_well(rig, role)


@trial("{role}-key-ids", SIGNATURE_CLAUSES, each=ROOTS[:1])
def key_ids(rig: Rig, role: str) -> None:
    """A new Root of {repository} cannot put other keys under the ids of the trusted ones."""
    ids = [key.id for key in rig.program.roles[role].listed]

    def under_old_ids(keys: Sequence[LabKey]) -> list[LabKey]:
        return [replace(key, id=name) for key, name in zip(keys, ids, strict=True)]

    with rig.attack("a new Root signed by other keys, under the old keys' ids", role) as update:
        root = telling_root(update, role, old=by([]), new=under_old_ids)
        root.put("roles root keyids", ids)
        for key in under_old_ids(update.program.roles[role].listed):
            root.put(f"keys {key.id}", ListedKey.of(key.public).to_dict())
    signed_well(rig, role)


@trial("{role}-own-keys", SIGNATURE_CLAUSES, each=ROOTS)
def own_keys(rig: Rig, role: str) -> None:
    """A new Root of {repository} is signed by the Root keys that it lists itself."""
    with rig.attack("a new Root that only the old keys have signed", role) as update:
        telling_root(update, role, new=by([]))
    signed_well(rig, role)


@trial("{role}-version", "TUF 5.3.5, Uptane 5.4.4.3", each=ROOTS)
def version(rig: Rig, role: str) -> None:
    """The file that is served as the next Root of {repository} holds just that version."""
    rig.provision()
    rig.program.next_root(repository_of(role))
    for stated in (4, 2, 1) if rig.is_thorough else (4, 2):
        with rig.attack(f"version {stated} of Root, as 3.root.json", role) as update:
            telling_root(update, role).put("version", stated)
    signed_well(rig, role)


@trial("{role}-chain", "TUF 5.3.4 and 5.3.9, Uptane 5.4.4.3", each=ROOTS)
def chain(rig: Rig, role: str) -> None:
    """Every Root in a chain from {repository} is checked, against the one just before it."""
    repository, first_keys = repository_of(role), rig.program.roles[role].enough
    with rig.attack("a forged Root, and then one that rightly follows from it", role) as update:
        update.program.next_root(repository, role, old=by([]))
        telling_root(update, role)
    rig.program.next_root(repository, role)
    with rig.attack("Root 3, signed with the keys that Root 2 has retired", role) as update:
        telling_root(update, role, old=by(first_keys))
    signed_well(rig, role)


@trial("{role}-ends-cycle", SIGNATURE_CLAUSES, Feature.PRIMARY, each=ROOTS)
def ends_cycle(rig: Rig, role: str) -> None:
    """A forged Root of {repository} ends the cycle, and is not merely passed over."""
    with rig.attack("a forged Root, and an update under the present one", role) as update:
        update.program.next_root(repository_of(role), new=invalidly(*Family))


@trial("{role}-remembered", "TUF 5.3.8", each=ROOTS)
def remembered(rig: Rig, role: str) -> None:
    """The newest Root of {repository} is still trusted after a restart."""
    rig.provision()
    before = rig.program.fork()
    with rig.honest("an update under a new Root") as update:
        telling_root(update, role)
    with rig.attack(
        "an update under the first Root, as if there were no second", *TIMESTAMPS
    ) as update:
        update.program = before


@trial("{role}-replaced-key", SIGNATURE_CLAUSES, each=SIGNED)
def replaced_key(rig: Rig, role: str) -> None:
    """A key that has been replaced no longer signs {file}."""
    old = rig.program.roles[role].enough
    if role in (*SNAPSHOTS, *TARGETS, SUPPLIER):
        with rig.withheld() as held:
            pass
    else:
        rig.provision()
    if role == SUPPLIER:
        rig.program.replace_keys(role)
    else:
        root = rig.program.next_root(repository_of(role), role)
        for key in old:  # left among Root's keys, as TUF allows, but in no role
            root.put(f"keys {key.id}", ListedKey.of(key.public).to_dict())
    if role in (*SNAPSHOTS, *TARGETS, SUPPLIER):
        what = f"the copy of {title_of(role)} that it verified before the keys were replaced"
        with rig.attack(what, *TIMESTAMPS) as update:
            update.replay(held, role)
    signed_badly(rig, role, "signed with the replaced keys", by(old))


@trial("fast-forward", "TUF 5.3.11, Uptane 5.4.4.3", Feature.FULL_VERIFICATION)
def fast_forward(rig: Rig) -> None:
    """New online keys undo the versions that a thief has raised with the old ones."""
    _fast_forward(rig, *TIMESTAMPS, *SNAPSHOTS)


@trial("fast-forward-one-role", "Uptane 5.4.4.3", Feature.FULL_VERIFICATION, Feature.UPTANE)
def fast_forward_one_role(rig: Rig) -> None:
    """New keys for Snapshot alone, or Timestamp alone, clear the stored versions of both."""
    _fast_forward(rig, KeyRole.DIRECTOR_SNAPSHOT, KeyRole.IMAGE_TIMESTAMP)


def _fast_forward(rig: Rig, *replaced: KeyRole) -> None:
    with rig.honest("an update whose versions a thief has raised to a billion") as update:
        for role in (*TIMESTAMPS, *SNAPSHOTS):
            update[role].version = 10**9
    harm = "A thief of the online keys has locked it out for good."
    with rig.recovery("Roots that replace the keys, and ordinary versions again", harm=harm):
        for repository in Repository:
            rig.program.next_root(repository, *(r for r in replaced if r.repository is repository))
