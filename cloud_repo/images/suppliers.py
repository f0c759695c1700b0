"""Deciding whether to take a supplier's own Targets (5.3.1)."""

from collections.abc import Mapping
from datetime import datetime

from tuf.api.metadata import Targets

from cloud_repo.images.catalogue import Catalogue, DelegatedRole
from cloud_repo.programs.series import MetadataSeries
from ota_core.config.fields import check_name
from ota_core.crypto.algorithms import ALGORITHMS
from ota_core.errors import InvalidInput, concerning
from ota_core.uptane.delegations import fitting_steps
from ota_core.uptane.envelope import seal
from ota_core.uptane.layout import MetadataName, Role, is_reserved_role
from ota_core.uptane.metadata import Document, role_authority
from ota_core.uptane.targets import entries
from ota_core.uptane.trust import Trust
from ota_service.messages.errors import Conflict, Forbidden, NotFound


def authorised_targets(series: MetadataSeries, name: str, data: bytes) -> Document[Targets]:
    """Return it only if a chain of delegations gives its signers every image that it lists."""
    catalogue = Catalogue(series.program)
    if (role := catalogue.roles.get(name)) is None:
        raise NotFound(f"nothing is delegated to {name!r}")
    trust = Trust.first(series.read(MetadataName(Role.ROOT)))
    with concerning(f"Targets of {name}"):
        targets = trust.targets(data, None, None, series.program.now, role.authority)
        for target in entries(targets.signed):
            if target != target.undirected():
                raise InvalidInput(f"{target.image.name!r}: only the Director names ECUs or groups")
            for hardware in target.hardware_ids:
                if not catalogue.would_ask(name, target.image.name, hardware):
                    wanted = f"{target.image.name!r} for {hardware!r}"
                    raise Forbidden(f"no delegation gives {wanted} to {name!r}")
        check_delegations(targets.signed)
    _check_names_are_free(name, targets.signed, catalogue.roles)
    return targets


def check_delegations(targets: Targets) -> None:
    """Refuse delegations that could not be stored or followed."""
    if (delegations := targets.delegations) is None:
        return
    if delegations.roles is None:
        raise InvalidInput("hashed bin delegations are not supported")
    for name, entry in delegations.roles.items():
        check_role_name(name)
        role_authority(entry, delegations.keys, ALGORITHMS)
    fitting_steps(delegations, "", "")


def check_role_name(name: str) -> str:
    if check_name(name) in set(Role) or is_reserved_role(name):
        raise InvalidInput(f"{name!r} is the name of a top-level role")
    return name


def placeholder(version: int, now: datetime) -> bytes:
    """Keeps a role's place after a restore. It is unsigned and expired, so nobody believes it."""
    return seal(Targets(version, expires=now).to_dict(), {})


def _check_names_are_free(
    delegator: str, targets: Targets, roles: Mapping[str, DelegatedRole]
) -> None:
    # There is one file for each name, so a supplier could otherwise overwrite another's.
    for name in (targets.delegations and targets.delegations.roles) or ():
        if name in roles and roles[name].delegator != delegator:
            raise Conflict(f"{roles[name].delegator!r} already delegates to a role {name!r}")
