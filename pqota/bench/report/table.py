"""A table of text, which the terminal, the page and Markdown each lay out."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Generic, TypeVar

from pqota.bench.results import Measurement

PUBLISHED = "Published"
_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Column(Generic[_Row]):
    heading: str
    cell: Callable[[_Row], str]
    source: str = ""  # a machine's name, or PUBLISHED
    is_number: bool = True


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    columns: Sequence[Column[Any]]
    rows: Sequence[Sequence[str]]

    @property
    def source_spans(self) -> list[tuple[str, int]]:
        """Each source, and how many columns it heads."""
        sources = (column.source for column in self.columns)
        return [(source, len(list(run))) for source, run in groupby(sources)]


def label(heading: str, cell: Callable[[_Row], str]) -> Column[_Row]:
    return Column(heading, cell, is_number=False)


def tabulate(
    title: str, note: str, items: Iterable[_Row], columns: Sequence[Column[_Row]]
) -> list[Table]:
    """Leaves out empty columns, and the whole table unless a machine has a figure in it."""
    listed = list(items)
    filled = [column for column in columns if any(map(column.cell, listed))]
    if all(column.source in ("", PUBLISHED) for column in filled):
        return []
    rows = [tuple(column.cell(item) for column in filled) for item in listed]
    return [Table(title, note, filled, rows)]


def _decimals(value: float) -> int:
    """Enough for three significant figures."""
    return max(0, 2 - math.floor(math.log10(value)))


def figure(value: float) -> str:
    return f"{value:,.{_decimals(value)}f}"


def mean(time: Measurement | None, per: float = 1) -> str:
    return figure(time.mean / per) if time else ""


def interval(time: Measurement | None, per: float = 1) -> str:
    """Rounded up, so that an interval never looks narrower than it is."""
    if time is None:
        return ""
    decimals = _decimals(time.mean / per)
    width = math.ceil(time.ci95 / per * 10**decimals) / 10**decimals
    return f"{mean(time, per)} ± {width:,.{decimals}f}"


def count(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}"
