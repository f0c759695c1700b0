"""A table of text, which the terminal, the page and Markdown each lay out."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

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
class Heading:
    text: str
    source: str
    is_number: bool


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    headings: Sequence[Heading]
    rows: Sequence[Sequence[str]]

    @property
    def sources(self) -> list[str]:
        """Each column's source, or nothing where it is the one before's."""
        names = [heading.source for heading in self.headings]
        return [
            name if name != last else "" for last, name in zip(["", *names], names, strict=False)
        ]


def label(heading: str, cell: Callable[[_Row], str]) -> Column[_Row]:
    return Column(heading, cell, is_number=False)


def tabulate(
    title: str, note: str, items: Iterable[_Row], columns: Sequence[Column[_Row]]
) -> list[Table]:
    """Leaves out empty columns, and the whole table unless a machine has a figure in it."""
    listed = list(items)
    cells = [(column, [column.cell(item) for item in listed]) for column in columns]
    filled = [(column, texts) for column, texts in cells if any(texts)]
    if all(column.source in ("", PUBLISHED) for column, _ in filled):
        return []
    headings = [Heading(column.heading, column.source, column.is_number) for column, _ in filled]
    return [Table(title, note, headings, list(zip(*(texts for _, texts in filled), strict=True)))]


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
