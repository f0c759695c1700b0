"""Delegating to suppliers, and publishing as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tuf.api.metadata import Targets

from oem_signer.api import ImageDetails, SupplierDelegation, SupplierDelegations
from ota_core.config.fields import check_name
from ota_core.errors import InvalidInput, Rejected
from ota_core.io.inputs import check_firmware
from ota_core.io.streams import file_chunks
from ota_core.keys.pairs import PrivateKey
from ota_core.uptane.envelope import seal
from ota_core.uptane.issuing import LIFETIMES
from ota_core.uptane.layout import Role
from ota_core.uptane.metadata import parse
from ota_core.uptane.targets import Target
from ota_core.uptane.tuf_keys import signers, sole_authority
from ota_service.messages.errors import Conflict, NotFound
from ota_service.messages.limits import MAX_IMAGE_BYTES
from pqota.operator.tasks import Operator, program_path, users_values


@dataclass(frozen=True)
class Suppliers:
    operator: Operator
    program: str

    def delegations(self) -> list[SupplierDelegation]:
        return self.operator.signer.ask(SupplierDelegations, "GET", self._delegations).delegations

    def delegate(self, **fields: object) -> None:
        with users_values():
            delegation = SupplierDelegation.model_validate(fields)
        self.operator.signer.send("POST", self._delegations, delegation)

    def revoke(self, role: str) -> None:
        self.operator.signer.send("DELETE", f"{self._delegations}/{check_name(role)}")

    def package(self, name: str, file: Path, **details: object) -> Target:
        """The OEM signs the package; a supplier only lists it."""
        check_firmware(file, MAX_IMAGE_BYTES)
        with users_values():
            query = ImageDetails.model_validate(details)
        path = f"{program_path(self.program)}/packages/{check_name(name)}"
        return Target.model_validate_json(
            self.operator.signer.upload(path, file_chunks(file), query)
        )

    def publish(
        self, role: str, keys: Sequence[PrivateKey], added: Sequence[Target], now: datetime
    ) -> Targets:
        """Sign the role's next Targets here, and upload it."""
        path = f"{program_path(self.program)}/roles/{check_name(role)}"
        targets = self._next_targets(path, keys)
        for target in added:
            known = targets.targets.get(name := target.image.name)
            if known and Target.from_tuf(known).image != target.image:
                raise Conflict(f"{role} already lists a different image as {name!r}")
            targets.targets[name] = target.to_tuf()
        targets.expires = now + LIFETIMES[Role.TARGETS]
        try:
            self.operator.repository.upload(path, [seal(targets.to_dict(), signers(keys))])
        except Rejected as rejected:
            raise InvalidInput(f"the repository does not take it: {rejected}") from None
        return targets

    def _next_targets(self, path: str, keys: Sequence[PrivateKey]) -> Targets:
        try:
            earlier = parse(Targets, self.operator.repository.send("GET", path))
        except NotFound:
            return Targets(1)
        try:
            earlier.envelope.verify(sole_authority(key.public for key in keys))
        except Rejected:
            return Targets(earlier.version + 1)  # new keys do not vouch for what the old listed
        earlier.signed.version += 1
        return earlier.signed

    @property
    def _delegations(self) -> str:
        return f"{program_path(self.program)}/delegations"
