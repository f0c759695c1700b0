import re
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ota_core import InvalidInput
from ota_core.config.units import parse_seconds, parse_size, parse_whole_number
from pqota.scenario.model.units import (
    describe_duration,
    parse_bit_rate,
    parse_duration,
    parse_share,
)

SIZES = {"kB": 10**3, "MB": 10**6, "GB": 10**9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


@pytest.mark.parametrize(
    ("parse", "value", "forms"),
    [
        (parse_size, 1153434, ["1.1 MiB", "1,1 MiB", " 1.1mib ", "1.1\u202fMiB", "1.100 MiB"]),
        (parse_size, 1100000, ["1.1MB", "1,100,000", "1.100.000 bytes", "1 100 kB", "1'100,0 KB"]),
        (parse_size, 125, ["0,125 kB", ".125 kB", 125, "125 B"]),
        (parse_duration, 129600, ["36h", "1,5 Days", "1d12h", "1 day 12 hours", "2160 min"]),
        (parse_seconds, Fraction(1, 4), ["250 ms", "0.25s"]),
        (parse_whole_number, 1000, ["1000", "1,000", "1 000", "1_000", "01000", "+1000.0"]),
        (parse_bit_rate, 1500000, ["1,5 Mbit/s", "1500kbps", "1.5 mbps"]),
        (parse_share, 2.5, ["2.5%", "2,5 %"]),
    ],
)
def test_forms_of_one_value(parse, value, forms):
    assert [parse(form) for form in forms] == [value] * len(forms)


@pytest.mark.parametrize(
    ("parse", "message", "forms"),
    [
        (parse_size, "ambiguous", ["1,100 MiB", "1.100", "1.100 B", "4 M", "4k"]),
        (parse_size, "write a number", ["", "MiB", "-1 kB", "1,1,1 kB", "1 1 kB", "1e3", True]),
        (parse_size, "unknown unit", ["1 Mbit"]),
        (parse_duration, "ambiguous", ["3m", "1h 30M", "1,500 h"]),
        (parse_duration, "whole number of seconds", ["5 ms", "1.5 s"]),
        (
            parse_duration,
            "write a number",
            ["36", "1h 30", "1h,30min", "1 day.5h", "9" * 5000 + "s"],
        ),
        (parse_bit_rate, "could mean bytes", ["2 MB/s", "2 mb/s", "2 MBps", "2 KiB/s", "2 B/s"]),
        (parse_share, "write a share", ["0.5", "101%"]),
    ],
)
def test_what_cannot_be_known_is_refused(parse, message, forms):
    for form in forms:
        with pytest.raises(InvalidInput, match=message):
            parse(form)


@given(
    st.integers(0, 10**9),
    st.text("0123456789", max_size=5),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
    st.sampled_from(list(SIZES)),
    st.sampled_from([str, str.lower, str.upper]),
)
def test_a_size_is_read_rightly_in_any_locale_or_refused(whole, decimals, marks, unit, case):
    thousands, point = marks
    number = f"{whole:,}".replace(",", thousands) + (point + decimals if decimals else "")
    meant = Fraction(f"{whole}.{decimals or 0}")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
        with pytest.raises(InvalidInput, match="ambiguous"):
            parse_size(f"{number} {case(unit)}")
        return
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", number):
        meant = Fraction(number)  # a lone point marks decimals, as it does in YAML and TOML
    assert parse_size(f"{number} {case(unit)}") == round(meant * SIZES[unit])


@given(st.integers(1, 10**10))
def test_a_duration_reads_back_as_it_is_shown(seconds):
    assert parse_duration(describe_duration(seconds)) == seconds


@given(st.lists(st.sampled_from([*"0015., '_%-/e٣²", "kB", "h", "m", "bps"])).map("".join))
def test_any_text_is_a_quantity_or_bad_input(text):
    for parse in (parse_size, parse_duration, parse_whole_number, parse_bit_rate, parse_share):
        with suppress(InvalidInput):
            assert parse(text) >= 0
