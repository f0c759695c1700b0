"""Change one digit of the Timestamp's expiry."""

from attacker.kit import Accepts, Attack, Exchange, Situation, Substitute


class LaterExpiry(Attack):
    kind = "later-expiry"

    def __init__(self, situation: Situation) -> None:
        self._path = situation.poll_path
        self.goal = Accepts()
        self.method = "The attacker moves the Timestamp's expiry on by a thousand years."

    def intercept(self, exchange: Exchange) -> Substitute | None:
        if exchange.path != self._path:
            return None
        return exchange.honest_body().replace(b'"expires":"2', b'"expires":"3')
