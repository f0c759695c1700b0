"""Send a genuine file so slowly that the vehicle does nothing else."""

import time
from collections.abc import Iterator

from attacker.attack import Attack, Exchange, Situation, Stream, Substitute
from attacker.goals import Reads

_SECONDS = 40  # of real time: the agent's speed floor allows 30


class SlowRetrieval(Attack):
    kind = "slow-retrieval"

    def __init__(self, situation: Situation) -> None:
        self._path = situation.poll_path
        self.goal = Reads(count=_SECONDS + 1)
        self.method = (
            f"The attacker sends the Timestamp at a byte a second, for {_SECONDS} seconds."
        )

    def intercept(self, exchange: Exchange) -> Substitute | None:
        if exchange.path != self._path:
            return None
        return Stream("the Timestamp, at a byte a second", _trickle(exchange.honest_body()))


def _trickle(body: bytes) -> Iterator[bytes]:
    for offset in range(_SECONDS):
        yield body[offset : offset + 1]
        time.sleep(1)
    yield body[_SECONDS:]
