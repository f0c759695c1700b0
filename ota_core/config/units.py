"""Numbers, sizes and durations as people write them. docs/inputs.md states the rules."""

import re
from collections.abc import Mapping
from fractions import Fraction

from ota_core.errors import InvalidInput, suggest

Units = Mapping[str, int | Fraction]

BYTES: Units = {
    **dict.fromkeys(("", "B", "byte", "bytes"), 1),
    **{f"{prefix}B": 1000**power for power, prefix in enumerate("kMG", start=1)},
    **{f"{prefix}iB": 1024**power for power, prefix in enumerate("KMG", start=1)},
}
_DAY = 86400
_TIME_WORDS: dict[str, int | Fraction] = {
    "ms millisecond milliseconds": Fraction(1, 1000),
    "s sec secs second seconds": 1,
    "min mins minute minutes": 60,
    "h hr hrs hour hours": 3600,
    "d day days": _DAY,
    "w week weeks": 7 * _DAY,
    "month months": 30 * _DAY,
    "y year years": 365 * _DAY,
}
SECONDS: Units = {word: length for words, length in _TIME_WORDS.items() for word in words.split()}

_MAX_LENGTH = 60
_TERM = r"([0-9.,][0-9.,'\u2019_ ]*+)([A-Za-z/%]*+) ?"
_NUMBER = r"""(?x)
    (?P<whole> [0-9]* | [1-9][0-9]{0,2} (?P<gap>[.,'\u2019_ ]) [0-9]{3} (?:(?P=gap)[0-9]{3})* )
    (?: (?!(?P=gap)) [.,] (?P<decimals>[0-9]+) )?"""


def parse_whole_number(text: object) -> int:
    number = _number(_tidy(text).removeprefix("+"), is_whole=True)
    if number is None or number.denominator != 1:
        raise InvalidInput(f"expected a whole number, 0 or more, not {text!r:.60}")
    return int(number)


def parse_size(text: object) -> int:
    """In bytes, to the nearest."""
    size = parse_quantity(text, BYTES, "1.1 MiB")
    if size.denominator != 1 and not re.search("[kmg]", str(text), re.IGNORECASE):
        raise InvalidInput(f"{text!r} is not a whole number of bytes; add a unit, such as 'MiB'")
    return round(size)


def parse_seconds(text: object) -> Fraction:
    """One term, or several that add up, as in `1h 30min`."""
    written = _tidy(text)
    terms = [term[0] for term in re.finditer(_TERM, written)]
    # In `1h,30min` the comma is no decimal mark.
    if len(terms) < 2 or "".join(terms) != written or any(term[0] in ".," for term in terms[1:]):
        return parse_quantity(text, SECONDS, "1 day")
    return sum((parse_quantity(term, SECONDS, "1 day") for term in terms), Fraction())


def parse_quantity(text: object, units: Units, example: str) -> Fraction:
    match = re.fullmatch(_TERM, _tidy(text))
    if match and (match[2] or "" in units):
        factor = _factor(match[2], units)
        number = _number(match[1].strip(), is_whole=units is BYTES and factor == 1)
        if number is not None:
            return number * factor
    raise InvalidInput(f"write a number and a unit, such as '{example}', not {text!r:.60}")


def _tidy(text: object) -> str:
    """With each kind of space as one plain space. What is too long for a number becomes empty."""
    written = " ".join(str(text).split()) if isinstance(text, str | int | float) else ""
    return written if len(written) <= _MAX_LENGTH else ""


def _factor(unit: str, units: Units) -> int | Fraction:
    if unit in units:
        return units[unit]
    # Letter case is free, except where it tells bytes from bits.
    if re.fullmatch(r"(?i:[kmg]?i?)(B(?i:ps)|(?i:b/s|bytes?/s))", unit) and "bit/s" in units:
        raise InvalidInput(f"{unit!r} could mean bytes; write bits: 1 MB/s is 8 Mbit/s")
    spellings = {known.lower(): known for known in units}
    if unit.lower() in spellings:
        return units[spellings[unit.lower()]]
    if unit.lower() == "m" and units is SECONDS:
        raise InvalidInput(f"{unit!r} is ambiguous; write 'min' or 'months'")
    if unit.lower() in ("k", "m", "g") and units is BYTES:
        choices = (spellings[unit.lower() + ending] for ending in ("b", "ib"))
        raise InvalidInput(f"{unit!r} is ambiguous; write {' or '.join(map(repr, choices))}")
    raise InvalidInput(f"unknown unit {unit!r}; {suggest(unit, filter(None, spellings))}")


def _number(text: str, *, is_whole: bool) -> Fraction | None:
    """A point or a comma marks decimals, unless it could just as well mark thousands."""
    if match := re.fullmatch(r"([1-9][0-9]{0,2})([.,])([0-9]{3})", text):
        whole, mark, rest = match.groups()
        if mark == ("." if is_whole else ","):
            other = f"{whole}.{rest}".rstrip("0").rstrip(".")
            hint = "" if is_whole and "." in other else f" or {other}"
            raise InvalidInput(f"{text!r} is ambiguous; write {whole}{rest}{hint}")
        return Fraction(whole + rest if is_whole else text)
    if not text or (match := re.fullmatch(_NUMBER, text)) is None:
        return None
    return Fraction(f"0{re.sub('[^0-9]', '', match['whole'])}.{match['decimals'] or 0}")
