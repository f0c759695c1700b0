"""Signing the OEM's images, and listing them in Image Targets."""

from collections.abc import Iterable

from oem_signer.api import ImageDetails
from oem_signer.images.packages import Packager
from oem_signer.records.drafting import list_targets, listed_targets
from oem_signer.records.publisher import Publisher
from ota_core.uptane.layout import KeyRole
from ota_core.uptane.targets import Target
from ota_service.messages.errors import Conflict


class ImageSigning:
    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher

    def sign_package(
        self, program: str, name: str, details: ImageDetails, image: Iterable[bytes]
    ) -> Target:
        """Sign an image into a package and upload it. Return the entry that would list it."""
        record = self._publisher.vault.load(program)
        return Packager(self._publisher, record).sign(name, details, image)

    def add_image(
        self, program: str, name: str, details: ImageDetails, image: Iterable[bytes]
    ) -> Target:
        """Sign an image into a package, upload it, and list it in Image Targets."""
        before = self._publisher.vault.load(program)
        target = Packager(self._publisher, before).sign(name, details, image)
        with self._publisher.editing(program) as record:
            if len({tuple(r.private_keys[KeyRole.IMAGE_PACKAGE]) for r in (before, record)}) > 1:
                raise Conflict("the package keys were replaced meanwhile; publish it again")
            listed = {entry.image.name: entry for entry in listed_targets(record)}
            if (known := listed.get(name)) is None:
                list_targets(record, self._publisher.now(record), [*listed.values(), target])
            elif _content(known) != _content(target):
                raise Conflict(f"a different image is already published as {name!r}")
            self._publisher.save_and_push(record)
        return known or target


def _content(target: Target) -> object:
    """All but the package's own hash and length, which change with each signing."""
    return target.model_dump(exclude={"length", "sha256"})
