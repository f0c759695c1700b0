"""Bringing a restored record up to what was published after its backup. No I/O."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tuf.api.metadata import Root, Targets

from oem_signer.api import SupplierDelegation
from oem_signer.records.vault import ProgramRecord
from ota_core.crypto.algorithms import ALGORITHMS
from ota_core.errors import concerning
from ota_core.uptane.identity import IdentityPolicy
from ota_core.uptane.layout import EXTENSION, OFFLINE_ROLES, ONLINE_ROLES, Repository, Role
from ota_core.uptane.metadata import Document, epoch_of, parse, role_authority, role_entry
from ota_core.uptane.trust import Trust
from ota_service.messages.errors import Conflict
from ota_service.messages.programs import EcuKind, Publication, Stranding, next_root


def caught_up(old: ProgramRecord, published: Publication, copies: Sequence[str]) -> ProgramRecord:
    """Take on the later Roots and Image Targets, if the record's own Roots vouch for them."""
    with concerning("a copy of a Root"):
        texts = itertools.chain(copies, *published.roots.values())
        found = [parse(Root, text.encode()) for text in texts]
    new, roots = old.model_copy(deep=True), {}
    for name in Repository:
        own = (root for root in found if _repository_of(root.signed) is name)
        roots[name] = _extended(old.publication.roots[name], own, name)
        if roots[name] != old.publication.roots[name]:
            _follow(new, Trust.first(roots[name][-1].encode()), name)
    targets = old.publication.image_targets
    image = Trust.first(roots[Repository.IMAGE][-1].encode())
    later = image.remembered(Targets, published.image_targets.encode())
    if later and later.version > parse(Targets, targets.encode()).version:
        targets, new.delegations = published.image_targets, _delegations_in(later.signed)
    new.publication = Publication(roots=roots, image_targets=targets)
    return new


def holders_of_lost_roots(
    record: ProgramRecord, repository: Repository, kinds: Iterable[EcuKind]
) -> Iterator[Stranding]:
    """A second Root of that version would split the fleet in two."""
    for kind in kinds if record.version_floor else ():
        held = kind.root_versions.get(repository, 1)
        if held > len(record.publication.roots[repository]):
            reason = f"it reports {repository.title()} Root {held}, which the backup lacked"
            yield from (Stranding(vehicle=v, ecu=ecu, reason=reason) for v, ecu in kind.ecus)


def _delegations_in(targets: Targets) -> list[SupplierDelegation]:
    """Without them, the signer's next Targets would bring back a supplier that was revoked."""
    if (listed := targets.delegations) is None:
        return []
    groups: dict[object, dict[str, Any]] = {}
    for name, role in (listed.roles or {}).items():
        fields = role.unrecognized_fields
        shared = fields[EXTENSION].get("multiRole", {})
        rules = {
            "roles": {},
            "paths": shared.get("paths", role.paths),
            "hardware_ids": fields.get("custom", {}).get("hardwareIds"),
            "terminating": role.terminating,
            "min_roles": shared.get("minRoles"),
        }
        keys = role_authority(role, listed.keys, ALGORITHMS).keys.values()
        group = groups.setdefault(shared.get("group", name), rules)
        group["roles"][name] = [key.to_pem() for key in keys]
    return [SupplierDelegation(**group) for group in groups.values()]


def _repository_of(root: Root) -> Repository:
    extension = root.unrecognized_fields.get(EXTENSION)
    roles = extension.get("roles") if isinstance(extension, dict) else None
    is_image = isinstance(roles, dict) and Role.PACKAGE in roles
    return Repository.IMAGE if is_image else Repository.DIRECTOR


def _extended(known: Sequence[str], found: Iterable[Document[Root]], name: Repository) -> list[str]:
    chain = list(known)
    for root in sorted(found, key=lambda root: root.version):
        subject = f"{name.title()} Root {root.version}"
        if root.version > len(chain) + 1:
            raise Conflict(
                f"{subject} was published, and version {len(chain) + 1} is missing; "
                "find a copy of it, since no vehicle can skip one"
            )
        if root.version > len(chain):
            with concerning(subject):
                next_root(Trust.first(chain[-1].encode()), root.data, name)
            chain.append(root.data.decode())
        elif (
            parse(Root, chain[root.version - 1].encode()).envelope.payload != root.envelope.payload
        ):
            raise Conflict(f"the copy of {subject} is not the one that this signer has")
    return chain


def _follow(record: ProgramRecord, latest: Trust, name: Repository) -> None:
    """The signer's next Root is made from the record, and must not undo this one."""
    own, root = Trust.first(record.publication.roots[name][-1].encode()), latest.root.signed
    for role in sorted(each for each in OFFLINE_ROLES if each.repository is name):
        if role_entry(root, role.role) != role_entry(own.root.signed, role.role):
            raise Conflict(
                f"{name.title()} Root {root.version} lists {role} keys that were made after this "
                "backup; only a later backup, or the signer's own folder, has them"
            )
    for role in (each for each in ONLINE_ROLES if each.repository is name):
        keys = latest.authority(role.role).keys.values()
        record.online_public_keys[role] = [key.to_pem() for key in keys]
    if name is Repository.IMAGE:
        record.epoch = epoch_of(root)
    else:
        record.identity = IdentityPolicy.of(root)
    record.proposed = None  # its version is taken
