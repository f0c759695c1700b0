"""Publishing as a supplier."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tuf.api.metadata import Targets

from oem_signer.api import ImageDetails
from ota_core.io.inputs import check_firmware
from ota_core.io.streams import file_chunks
from ota_core.keys.pairs import PrivateKey
from ota_core.uptane.targets import Target
from ota_service.messages.limits import MAX_IMAGE_BYTES
from pqota.operator.tasks import Operator, from_user


@dataclass(frozen=True)
class Supplier:
    operator: Operator
    program: str
    role: str
    keys: Sequence[PrivateKey]

    def package(self, name: str, file: Path, **details: object) -> Target:
        """The OEM signs the package; a supplier only lists it."""
        check_firmware(file, MAX_IMAGE_BYTES)
        query = from_user(ImageDetails, **details)
        return self.operator.signer.sign_package(self.program, name, query, file_chunks(file))

    def publish(
        self,
        added: Sequence[Target],
        now: datetime,
        withdrawn: Sequence[str] = (),
        *,
        force: bool = False,
    ) -> Targets:
        client = self.operator.suppliers(self.program)
        return client.publish(self.role, self.keys, added, now, withdrawn, force=force)
