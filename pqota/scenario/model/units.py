"""The quantities that only scenarios and the operator's commands take, and how to show them."""

from fractions import Fraction

from ota_core.config.units import SECONDS, Units, parse_quantity, parse_seconds
from ota_core.errors import InvalidInput

BITS_PER_SECOND: Units = {
    prefix + unit: 1000**power
    for unit in ("bit/s", "bits/s", "bps")
    for power, prefix in enumerate(("", "k", "M", "G"))
}
PERCENT: Units = {"%": 1, "": 1}


def parse_duration(text: object) -> int:
    return _whole(parse_seconds(text), "seconds", text)


def parse_milliseconds(text: object) -> int:
    return _whole(1000 * parse_quantity(text, SECONDS, "150 ms"), "milliseconds", text)


def parse_bit_rate(text: object) -> int:
    return round(parse_quantity(text, BITS_PER_SECOND, "2 Mbit/s"))


def parse_percent(text: object) -> int:
    return _whole(parse_quantity(text, PERCENT, "40%"), "per cent", text)


def parse_share(text: object) -> float:
    """Per cent, with decimals. The sign is required, since 0.5 could mean a half."""
    if "%" not in str(text) or (share := parse_quantity(text, PERCENT, "2.5%")) > 100:
        raise InvalidInput(f"write a share from 0% to 100%, such as '2.5%', not {text!r:.60}")
    return float(share)


def describe_duration(seconds: int) -> str:
    unit = next(name for name in ("day", "hour", "minute", "second") if not seconds % SECONDS[name])
    count = seconds // SECONDS[unit]
    return f"{count} {unit}{'' if count == 1 else 's'}"


def _whole(number: Fraction, unit: str, text: object) -> int:
    if number.denominator != 1:
        raise InvalidInput(f"{text!r} is not a whole number of {unit}")
    return int(number)
