"""Sizes and durations as people write them."""

import re
from decimal import Decimal

from ota_core.errors import InvalidInput, suggest

_BYTES = {
    "b": 1,
    "byte": 1,
    "kb": 1000,
    "mb": 1000**2,
    "gb": 1000**3,
    "kib": 1024,
    "mib": 1024**2,
    "gib": 1024**3,
}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}
_SECONDS |= {"month": 30 * 86400, "year": 365 * 86400}
_SHORT_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400}
_BITS_PER_SECOND = {
    prefix + unit: 1000**power
    for unit in ("bit/s", "bps")
    for power, prefix in enumerate(("", "k", "m", "g"))
}


def parse_size(text: object) -> int:
    return _quantity(text, _BYTES | {"": 1}, "1.1 MiB")


def parse_duration(text: object) -> int:
    return _quantity(text, _SECONDS | _SHORT_SECONDS, "1 day")


def parse_milliseconds(text: object) -> int:
    return _quantity(text, {"ms": 1, "s": 1000}, "150 ms")


def parse_bit_rate(text: object) -> int:
    return _quantity(text, _BITS_PER_SECOND, "2 Mbit/s")


def parse_percent(text: object) -> int:
    return _quantity(str(text).strip().removesuffix("%"), {"": 1}, "40%")


def parse_share(text: object) -> float:
    """Per cent, with decimals. The sign is required, since 0.5 could mean a half."""
    match = re.fullmatch(r"\s*([0-9]{1,3}(?:\.[0-9]{1,6})?)\s*%\s*", str(text))
    if match is None or float(match[1]) > 100:
        raise InvalidInput(f"write a share from 0% to 100%, such as '2.5%', not {text!r:.60}")
    return float(match[1])


def describe_size(size: int) -> str:
    for unit, factor in (("GiB", 1024**3), ("MiB", 1024**2), ("KiB", 1024)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size} B"


def describe_duration(seconds: int) -> str:
    unit = next(
        name for name in ("day", "hour", "minute", "second") if not seconds % _SECONDS[name]
    )
    count = seconds // _SECONDS[unit]
    return f"{count} {unit}{'' if count == 1 else 's'}"


def _quantity(text: object, units: dict[str, int], example: str) -> int:
    match = re.fullmatch(r"\s*([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*([A-Za-z/]*)\s*", str(text))
    if match is None or (not match[2] and "" not in units):
        raise InvalidInput(f"write a number and a unit, such as '{example}', not {text!r:.60}")
    unit = match[2].lower()
    factor = units.get(unit) or (units.get(unit.removesuffix("s")) if len(unit) > 3 else None)
    if factor is None:
        raise InvalidInput(f"unknown unit {match[2]!r}; {suggest(unit, filter(None, units))}")
    return round(Decimal(match[1]) * factor)
