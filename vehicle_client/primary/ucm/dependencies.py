"""Whether images may run together. The OEM signs the rules, so no Director can bend them."""

from collections.abc import Mapping

from ota_core.errors import Rejected, RejectionCode
from ota_core.package.image import Image
from ota_core.uptane.targets import Target


def check_dependencies(
    targets: Mapping[str, Target],
    installed: Mapping[str, Image | None],
    hardware: Mapping[str, str],
    entries: Mapping[str, Target],
) -> None:
    """All are by ECU. `entries` hold the rules of installed images, which bind newcomers too."""
    arriving = {ecu: target.image for ecu, target in targets.items()}
    for target in targets.values():
        if unknown := target.requires.keys() - set(hardware.values()):
            raise _unmet(target, f"needs a {min(unknown)}, and none has reported")
        _check(target, {**installed, **arriving}, hardware)
    for ecu, entry in entries.items():
        if ecu not in targets and entry.image.is_same_software(installed.get(ecu)):
            _check(entry, arriving, hardware)


def _check(target: Target, images: Mapping[str, Image | None], hardware: Mapping[str, str]) -> None:
    for ecu, image in images.items():
        needed = target.requires.get(hardware.get(ecu, ""))
        if needed is not None and (image is None or image.release < needed):
            raise _unmet(target, f"needs release {needed} or later on {ecu}")
        if image and image.name in target.conflicts:
            raise _unmet(target, f"conflicts with {image.name} on {ecu}")


def _unmet(target: Target, reason: str) -> Rejected:
    return Rejected(RejectionCode.METADATA_MISMATCH, f"{target.image.name} {reason}")
