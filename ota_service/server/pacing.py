"""How often one address may call without a token. docs/deployment.md states these limits.

Nothing is counted by a vehicle's name, since anyone can give one, and so could lock it out.
"""

import math
from collections import OrderedDict
from collections.abc import Callable
from ipaddress import IPv6Address
from time import monotonic

BURST_SECONDS = 20  # an address that has been quiet may use this much of its allowance at once
BYTES_PER_REQUEST = 16 * 1024  # each such piece of a body counts as one more
MAX_SENDERS = 50_000
PORT_REQUESTS_PER_SECOND = 500
INNER_REQUESTS_PER_SECOND = 20_000  # behind a relay, whose address is that of every vehicle


class Pacer:
    def __init__(
        self, requests_per_second: int, stopwatch: Callable[[], float] = monotonic
    ) -> None:
        self.requests_per_second = requests_per_second
        self._stopwatch = stopwatch
        self._paid_off: OrderedDict[str, float] = OrderedDict()  # when, by sender

    def admit(self, address: str) -> int:
        """Count a request and return 0, or else the seconds to wait. A refusal is not counted."""
        sender = _sender(address)
        if (excess := self._paid_off.get(sender, 0) - self._stopwatch() - BURST_SECONDS) >= 0:
            return math.floor(excess) + 1
        self._charge(sender, 1)
        return 0

    def count_body(self, address: str, length: int) -> None:
        if length >= BYTES_PER_REQUEST:
            self._charge(_sender(address), length // BYTES_PER_REQUEST)

    def _charge(self, sender: str, requests: int) -> None:
        since = max(self._paid_off.pop(sender, 0), self._stopwatch())
        self._paid_off[sender] = since + requests / self.requests_per_second
        if len(self._paid_off) > MAX_SENDERS:
            self._paid_off.popitem(last=False)


def _sender(address: str) -> str:
    """In IPv6, one subscriber has a whole /64."""
    if ":" not in address:
        return address
    parsed = IPv6Address(address)
    return str(parsed.ipv4_mapped or parsed.packed[:8].hex())
