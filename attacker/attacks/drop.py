"""Cut a vehicle off. Nothing can prevent it; the question is whether the operator finds out."""

from attacker.attack import Attack, Exchange, Situation, Status, Substitute
from attacker.goals import Withholds


class Drop(Attack):
    kind = "drop"

    def __init__(self, situation: Situation) -> None:
        self.goal = Withholds()
        self.method = "The attacker answers every request with an error, and passes no report on."

    def intercept(self, exchange: Exchange) -> Substitute | None:
        return Status(503)
