"""The suppliers' roles under an Image Targets, at any depth. No I/O."""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from tuf.api.metadata import DelegatedRole, Delegations, Targets

from ota_core.crypto.algorithms import ALGORITHMS, Algorithm
from ota_core.uptane.envelope import Authority
from ota_core.uptane.metadata import parse, role_authority


@dataclass(frozen=True)
class SupplierRole:
    entry: DelegatedRole
    delegations: Delegations  # the delegator's, which hold the keys
    hardware: frozenset[str] | None  # that the whole chain allows; None for any
    targets: Targets  # its latest, or an empty one

    def authority(self, algorithms: Collection[Algorithm] = ALGORITHMS) -> Authority:
        return role_authority(self.entry, self.delegations.keys, algorithms)

    def supplies(self, hardware: Collection[str] | None) -> bool:
        return hardware is None or self.hardware is None or not self.hardware.isdisjoint(hardware)


def supplier_roles(top: Targets, files: Mapping[str, str]) -> dict[str, SupplierRole]:
    """By name. A supplier that gets new keys is taken to list and delegate what it did before."""
    roles: dict[str, SupplierRole] = {}
    waiting: deque[tuple[Targets, frozenset[str] | None]] = deque([(top, None)])
    while waiting:
        delegator, allowed = waiting.popleft()
        if (delegations := delegator.delegations) is None:
            continue
        for name, entry in (delegations.roles or {}).items():
            if name not in roles:
                own = parse(Targets, files[name].encode()).signed if name in files else Targets()
                roles[name] = SupplierRole(entry, delegations, _narrowed(allowed, entry), own)
                waiting.append((own, roles[name].hardware))
    return roles


def _narrowed(allowed: frozenset[str] | None, entry: DelegatedRole) -> frozenset[str] | None:
    match entry.unrecognized_fields:
        case {"custom": {"hardwareIds": list(listed)}}:
            own = frozenset(map(str, listed))
            return own if allowed is None else own & allowed
    return allowed
