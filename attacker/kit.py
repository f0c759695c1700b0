"""What a user's own attack is written with. docs/attacks.md shows how."""

from attacker.attack import Attack, Exchange, Situation, Status, Stream, Substitute
from attacker.goals import Accepts, Mixes, Reads, Runs, Withholds

__all__ = [
    "Accepts",
    "Attack",
    "Exchange",
    "Mixes",
    "Reads",
    "Runs",
    "Situation",
    "Status",
    "Stream",
    "Substitute",
    "Withholds",
]
