"""Send a genuine file that goes on and on, to fill the vehicle's memory or storage."""

from itertools import chain, repeat

from attacker.attack import Attack, Exchange, Situation, Stream, Substitute
from attacker.goals import Reads
from ota_core.io.streams import CHUNK_SIZE, file_chunks

_SURPLUS_BYTES = 64 * 1024 * 1024  # endless enough: far beyond every cap, and still bounded


class EndlessData(Attack):
    """It pads a pending download or, if there is none, the Timestamp."""

    kind = "endless-data"

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self.goal = Reads(count=_SURPLUS_BYTES)
        self.method = "The attacker sends a genuine file, and then 64 MiB more."

    def intercept(self, exchange: Exchange) -> Substitute | None:
        situation = self._situation
        padding = repeat(b" " * CHUNK_SIZE, _SURPLUS_BYTES // CHUNK_SIZE)
        if pending := situation.pending():
            if exchange.path == situation.victim.routes.target(pending.file_name):
                genuine = file_chunks(situation.recorder.package(pending))
                what = "the package, and 64 MiB of padding"
                return Stream(what, chain(genuine, padding), pending.wire.length)
        elif exchange.path == situation.poll_path:
            body = exchange.honest_body()
            return Stream("the Timestamp, and 64 MiB of padding", chain([body], padding), len(body))
        return None
