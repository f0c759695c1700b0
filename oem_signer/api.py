"""The signer's own requests."""

from ota_core.fields import Counter, HardwareId, Label
from ota_core.package.layout import DigestMode
from ota_service.programs import Message


class ImageDetails(Message):
    hardware_id: HardwareId
    release: Counter
    label: Label = ""
    digest: DigestMode | None = None
