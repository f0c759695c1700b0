"""Provisioning files on the operator's disk. Each holds a token that exists nowhere else."""

import os
from pathlib import Path

from pydantic import BaseModel

from ota_core.errors import InvalidInput
from ota_core.io.inputs import read_small_file
from ota_core.uptane.enrolment import ProvisionedEcu, ProvisioningFile

_MAX_BYTES = 32 * 1024 * 1024


class EarlierProvisioning(BaseModel):
    program: str
    vehicle: str
    ecus: list[ProvisionedEcu]


def earlier_file(path: Path, program: str, vehicle: str) -> EarlierProvisioning | None:
    """What a new file would replace. Anything but the same vehicle's is refused."""
    if not os.path.lexists(path) or (path.is_file() and path.stat().st_size == 0):
        return None
    try:
        earlier = EarlierProvisioning.model_validate_json(read_small_file(path, _MAX_BYTES))
    except ValueError:
        earlier = None
    if earlier is None or (earlier.program, earlier.vehicle) != (program, vehicle):
        raise InvalidInput(f"{path} exists and is not this vehicle's; choose another name")
    return earlier


def contents(provisioning: ProvisioningFile) -> bytes:
    return provisioning.model_dump_json(indent=2).encode() + b"\n"
