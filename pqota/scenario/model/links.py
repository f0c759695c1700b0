"""Cellular and wireless links. The figures are round assumptions, so link time is modelled."""

import math
from dataclasses import dataclass

_SEGMENT_BITS = 8 * 1460


@dataclass(frozen=True)
class LinkModel:
    down_bits_per_second: float
    up_bits_per_second: float
    round_trip_seconds: float
    loss: float = 0  # the share of packets that TCP must send again
    drops: float = 0  # the share of requests during which the connection breaks

    def seconds(self, requests: float, bytes_down: int, bytes_up: int) -> float:
        return (
            requests * self.round_trip_seconds
            + 8 * bytes_down / self.goodput(self.down_bits_per_second)
            + 8 * bytes_up / self.goodput(self.up_bits_per_second)
        )

    def goodput(self, bits_per_second: float) -> float:
        """What is left under loss, which also holds TCP's window to sqrt(3 / 2p) segments."""
        if not self.loss:
            return bits_per_second
        window_bits = _SEGMENT_BITS * math.sqrt(1.5 / self.loss)
        return min(bits_per_second, window_bits / self.round_trip_seconds) * (1 - self.loss)


LINKS = {
    "nb-iot": LinkModel(25e3, 20e3, 1.5),
    "lte-m": LinkModel(300e3, 300e3, 0.2),
    "3g": LinkModel(2e6, 500e3, 0.15),
    "lte": LinkModel(20e6, 5e6, 0.05),
    "5g": LinkModel(100e6, 20e6, 0.02),
    "wifi": LinkModel(50e6, 20e6, 0.02),
}
