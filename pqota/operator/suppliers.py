"""Delegating to suppliers, and publishing as one."""

from pathlib import Path

from oem_signer.api import ImageDetails, SupplierDelegation
from ota_core.io.inputs import check_firmware
from ota_core.io.streams import file_chunks
from ota_core.uptane.targets import Target
from ota_service.messages.limits import MAX_IMAGE_BYTES
from ota_service.messages.programs import RotationReport
from pqota.clients.suppliers import SupplierClient
from pqota.operator.tasks import Operator, users_values


class Suppliers(SupplierClient):
    def __init__(self, operator: Operator, program: str) -> None:
        super().__init__(operator.signer, operator.repository, program)

    def delegate(self, *, dry_run: bool = False, **fields: object) -> RotationReport:
        """It goes ahead whomever that strands: unlike a Root, a delegation can be taken back."""
        with users_values():
            delegation = SupplierDelegation.model_validate(fields)
        report = self.forecast([delegation])
        if not dry_run:
            self.signer.add_delegation(self.program, delegation)
        return report.model_copy(update={"published": not dry_run})

    def revoke(self, role: str) -> None:
        self.signer.remove_delegation(self.program, role)

    def package(self, name: str, file: Path, **details: object) -> Target:
        """The OEM signs the package; a supplier only lists it."""
        check_firmware(file, MAX_IMAGE_BYTES)
        with users_values():
            query = ImageDetails.model_validate(details)
        return self.signer.sign_package(self.program, name, query, file_chunks(file))
