"""What the attacker and the vehicle host both need to know in a simulation."""

from ota_core.uptane.layout import Repository
from ota_service.messages.programs import Message


class Foothold(Message):
    """What the attacker does inside a vehicle. Only a simulation can arrange it."""

    owns_primary: bool = False
    # By version, in place of all that each ECU has stored.
    planted_roots: dict[Repository, dict[int, str]] = {}  # noqa: RUF012
