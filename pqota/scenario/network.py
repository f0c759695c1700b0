"""A scenario's own links."""

from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, Field

from ota_core.fields import Name
from pqota.links import LINKS, LinkModel
from pqota.scenario.fields import Fields, one_of
from pqota.scenario.units import parse_bit_rate, parse_milliseconds, parse_share

MAX_EDGES = 16

LinkName = Annotated[
    Name, BeforeValidator(lambda name: name.strip().lower() if isinstance(name, str) else name)
]
_BitRate = Annotated[int, Field(ge=1), BeforeValidator(parse_bit_rate)]
_Milliseconds = Annotated[int, Field(ge=1), BeforeValidator(parse_milliseconds)]


class LinkSpec(Fields):
    like: Annotated[str, one_of(lambda: LINKS)] = "lte"
    down: _BitRate | None = None
    up: _BitRate | None = None
    round_trip: _Milliseconds | None = None
    loss: Annotated[float, Field(le=50), BeforeValidator(parse_share)] = 0
    drops: Annotated[float, BeforeValidator(parse_share)] = 0

    @property
    def model(self) -> LinkModel:
        base = LINKS[self.like]
        return replace(
            base,
            down_bits_per_second=self.down or base.down_bits_per_second,
            up_bits_per_second=self.up or base.up_bits_per_second,
            round_trip_seconds=(self.round_trip or 0) / 1000 or base.round_trip_seconds,
            loss=self.loss / 100,
            drops=self.drops / 100,
        )
