"""Cellular and wireless links. The figures are round assumptions, so link time is modelled."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LinkModel:
    down_bits_per_second: float
    up_bits_per_second: float
    round_trip_seconds: float

    def seconds(self, requests: float, bytes_down: int, bytes_up: int) -> float:
        return (
            requests * self.round_trip_seconds
            + 8 * bytes_down / self.down_bits_per_second
            + 8 * bytes_up / self.up_bits_per_second
        )


LINKS = {
    "nb-iot": LinkModel(25e3, 20e3, 1.5),
    "lte-m": LinkModel(300e3, 300e3, 0.2),
    "3g": LinkModel(2e6, 500e3, 0.15),
    "lte": LinkModel(20e6, 5e6, 0.05),
    "5g": LinkModel(100e6, 20e6, 0.02),
    "wifi": LinkModel(50e6, 20e6, 0.02),
}
