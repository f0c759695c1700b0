"""Publishing as a supplier."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tuf.api.metadata import Targets

from oem_signer.api import ImageDetails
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

    def publish(self, added: Sequence[Target], now: datetime) -> Targets:
        """Sign the role's next Targets here, and upload it."""
        targets = self._next_targets()
        for target in added:
            known = targets.targets.get(name := target.image.name)
            if known and Target.from_tuf(known).image != target.image:
                raise Conflict(f"{self.role} already lists a different image as {name!r}")
            targets.targets[name] = target.to_tuf()
        targets.expires = now + LIFETIMES[Role.TARGETS]
        try:
            signed = seal(targets.to_dict(), signers(self.keys))
            self.operator.repository.publish_delegated(self.program, self.role, [signed])
        except Rejected as rejected:
            raise InvalidInput(f"the repository does not take it: {rejected}") from None
        return targets

    def _next_targets(self) -> Targets:
        try:
            published = self.operator.repository.delegated_targets(self.program, self.role)
        except NotFound:
            return Targets(1)
        earlier = parse(Targets, published)
        try:
            earlier.envelope.verify(sole_authority(key.public for key in self.keys))
        except Rejected:
            return Targets(earlier.version + 1)  # new keys do not vouch for what the old listed
        earlier.signed.version += 1
        return earlier.signed
