"""Let every package of a release through but one."""

from attacker.attack import Attack, Exchange, Situation, Status, Substitute
from attacker.goals import Mixes


class PartialBundle(Attack):
    kind = "partial-bundle"

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self.goal = Mixes()
        self.method = f"The attacker withholds the package for {situation.hardware} alone."

    def intercept(self, exchange: Exchange) -> Substitute | None:
        pending = self._situation.pending()
        return Status(404) if pending and exchange.request.target == pending.file_name else None
