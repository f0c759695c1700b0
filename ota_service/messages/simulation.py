"""What several services need to know in a simulation."""

from typing import Annotated

from pydantic import Field

from ota_core.config.fields import EcuId, Name, Sha256
from ota_core.uptane.layout import Repository
from ota_core.uptane.messages import Capabilities
from ota_service.messages.programs import Message


class Foothold(Message):
    """What the attacker does inside a vehicle. Only a simulation can arrange it."""

    owns_primary: bool = False
    offers_to: list[EcuId] = []  # noqa: RUF012 - it hands these all that it is sent, even with no image
    forged_reports: dict[EcuId, str] = {}  # noqa: RUF012 - given on the bus in those ECUs' place
    # By version, in place of all that each ECU has stored.
    planted_roots: dict[Repository, dict[int, str]] = {}  # noqa: RUF012


class EcuCondition(Message):
    """Read from an ECU's own storage: all that decides which signatures it would take."""

    capabilities: Capabilities
    root_versions: dict[Repository, int]
    root_hashes: dict[Repository, Sha256] = {}  # noqa: RUF012
    identity: str = ""  # the suite of its own keys
    floor: int = 0
    image_targets: str = ""  # the hash of the last that it read, which names the suppliers' keys


class Sample(Message):
    """The vehicles that a copy of a program is to have."""

    vehicles: Annotated[list[Name], Field(max_length=500)]
