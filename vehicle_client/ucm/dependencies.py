"""Whether images may run together. The OEM signs the rules, so no Director can bend them."""

from collections.abc import Mapping

from ota_core.errors import Rejected, RejectionCode
from ota_core.image import Image
from ota_core.uptane.targets import Target


def check_dependencies(
    targets: Mapping[str, Target],
    installed: Mapping[str, Image | None],
    hardware: Mapping[str, str],
) -> None:
    """`targets` and `installed` are by ECU, and `hardware` says what each ECU is."""
    after = {**installed, **{ecu: target.image for ecu, target in targets.items()}}
    for target in targets.values():
        for ecu, image in after.items():
            needed = target.requires.get(hardware.get(ecu, ""))
            if needed is not None and (image is None or image.release < needed):
                raise _unmet(target, f"needs release {needed} or later on {ecu}")
            if image and image.name in target.conflicts:
                raise _unmet(target, f"conflicts with {image.name} on {ecu}")


def _unmet(target: Target, reason: str) -> Rejected:
    return Rejected(RejectionCode.METADATA_MISMATCH, f"{target.image.name} {reason}")
