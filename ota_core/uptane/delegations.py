"""Delegations from Image Targets to suppliers: writing them, and looking an image up (5.4.4.7-8).

TUF has no multi-role delegation. Each role in one is listed with no paths, so that a stock
client never trusts it alone; its extension holds the paths and how many roles must agree.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from tuf.api import metadata as tuf
from tuf.api.metadata import DelegatedRole, Delegations, TargetFile, Targets

from ota_core.errors import InvalidInput, Rejected, RejectionCode
from ota_core.keys.pairs import PublicKey
from ota_core.uptane.envelope import parsing
from ota_core.uptane.layout import EXTENSION
from ota_core.uptane.tuf_keys import ListedKey, key_id, role_of

_MAX_VISITS = 64

LoadRole = Callable[[str, tuf.Role, Delegations], Targets]
"""Given a role's name, its entry and the list that holds its keys, return its verified Targets."""


@dataclass(frozen=True)
class Delegation:
    """Lets `roles` list the images that match `paths`, once `min_roles` of them agree."""

    roles: dict[str, Sequence[PublicKey]]
    paths: Sequence[str]
    hardware_ids: Sequence[str] | None = None  # None for any
    terminating: bool = False
    min_roles: int = 1


def to_tuf(delegations: Sequence[Delegation]) -> Delegations | None:
    """In priority order."""
    listed = Delegations({}, {})
    roles = {}
    for number, delegation in enumerate(delegations):
        for name, keys in delegation.roles.items():
            if name in roles:
                raise InvalidInput(f"the role {name!r} is delegated to twice")
            listed.keys |= {key_id(key): ListedKey.of(key) for key in keys}
            role, paths = role_of(keys), list(delegation.paths)
            fields = role.unrecognized_fields
            if delegation.hardware_ids is not None:
                fields["custom"] = {"hardwareIds": list(delegation.hardware_ids)}
            if len(delegation.roles) > 1:
                shared = {"group": number, "minRoles": delegation.min_roles, "paths": paths}
                fields[EXTENSION]["multiRole"], paths = shared, []
            roles[name] = DelegatedRole(
                name, role.keyids, role.threshold, delegation.terminating, paths, None, fields
            )
    return Delegations(listed.keys, roles) if roles else None


@dataclass
class DelegationMatch:
    """One delegation that fits an image."""

    terminating: bool
    min_roles: int = 1
    roles: dict[str, tuf.Role] = field(default_factory=dict)


def fitting_steps(
    delegations: Delegations, path: str, hardware: str | None
) -> list[DelegationMatch]:
    """In priority order. With `hardware` None, as in plain TUF, the path alone decides."""
    if succinct := delegations.succinct_roles:
        return [
            DelegationMatch(terminating=True, roles={succinct.get_role_for_target(path): succinct})
        ]
    steps: dict[object, DelegationMatch] = {}
    with parsing():
        for name, role in (delegations.roles or {}).items():
            shared = role.unrecognized_fields.get(EXTENSION, {}).get("multiRole")
            matcher = DelegatedRole(name, [], 1, False, shared["paths"]) if shared else role
            if not matcher.is_delegated_path(path) or not _allows(role, hardware):
                continue
            group, needed = (int(shared["group"]), int(shared["minRoles"])) if shared else (name, 1)
            steps.setdefault(group, DelegationMatch(role.terminating, needed)).roles[name] = role
    return list(steps.values())


def find_target(top: Targets, path: str, hardware: str | None, load: LoadRole) -> TargetFile | None:
    """Depth first, in listed order. A role that `load` refuses ends the lookup with its error."""
    try:
        return _Lookup(path, hardware, load).search(top, ancestors=())
    except _Terminated:
        return None


class _Terminated(Exception):
    """A terminating delegation fitted and did not have the image: nobody else may supply it."""


@dataclass
class _Lookup:
    path: str
    hardware: str | None
    load: LoadRole
    visits: int = 0

    def search(self, targets: Targets, ancestors: tuple[str, ...]) -> TargetFile | None:
        if self.path in targets.targets:
            return targets.targets[self.path]
        if targets.delegations is None:
            return None
        for step in fitting_steps(targets.delegations, self.path, self.hardware):
            if found := self._agreed(step, targets.delegations, ancestors):
                return found
            if step.terminating:
                raise _Terminated
        return None

    def _agreed(
        self, step: DelegationMatch, delegations: Delegations, ancestors: tuple[str, ...]
    ) -> TargetFile | None:
        answers = list(self._answers(step, delegations, ancestors))
        # In listed order, so that of two large enough groups the earlier role's wins.
        return next((entry for entry in answers if answers.count(entry) >= step.min_roles), None)

    def _answers(
        self, step: DelegationMatch, delegations: Delegations, ancestors: tuple[str, ...]
    ) -> Iterator[TargetFile]:
        for name, role in step.roles.items():
            if name in ancestors:
                continue  # a cycle
            self.visits += 1
            if self.visits > _MAX_VISITS:
                detail = f"finding {self.path} takes more than {_MAX_VISITS} delegations"
                raise Rejected(RejectionCode.TOO_LARGE, detail)
            try:
                found = self.search(self.load(name, role, delegations), (*ancestors, name))
            except _Terminated:
                if len(step.roles) == 1:
                    raise
                continue  # one role's dead end is only its own vote
            if found:
                yield found


def _allows(role: DelegatedRole, hardware: str | None) -> bool:
    custom = role.unrecognized_fields.get("custom")
    allowed = custom.get("hardwareIds") if isinstance(custom, dict) else None
    return hardware is None or allowed is None or hardware in list(allowed)
