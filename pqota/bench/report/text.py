"""Tables as plain text and as Markdown."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from ota_core.io.text import printable
from pqota.bench.report.table import PUBLISHED, Table

_WIDTH = 100


def plain(table: Table) -> Iterator[str]:
    """Columns are never cut or wrapped, so that a script can read them too."""
    headings = [column.heading for column in table.columns]
    lines = [list(map(printable, row)) for row in (headings, *table.rows) if any(row)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    # A source's name runs on over its columns, and the last of them widens if it must.
    banner, index = "", 0
    for source, span in table.source_spans:
        if source and index:
            widths[index - 1] += max(0, cell_len(banner) - sum(widths[:index]) - 2 * (index - 1))
            banner += " " * (sum(widths[:index]) + 2 * index - cell_len(banner)) + printable(source)
        index += span

    yield table.title
    yield banner
    for line in lines:
        cells = []
        for cell, width, column in zip(line, widths, table.columns, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if column.is_number else cell + padding)
        yield "  ".join(cells).rstrip()
    yield from textwrap.wrap(table.note, _WIDTH)


def markdown(table: Table) -> Iterator[str]:
    machines = {column.source for column in table.columns} - {"", PUBLISHED}

    def title(source: str, text: str) -> str:
        is_implied = source in machines and len(machines) == 1 and text
        return ": ".join(filter(None, ("" if is_implied else source, text)))

    yield from (f"### {table.title}", "")
    if table.note:
        yield from (*textwrap.wrap(table.note, _WIDTH), "")
    yield _markdown_row([title(column.source, column.heading) for column in table.columns])
    yield "|" + "".join("--:|" if column.is_number else "---|" for column in table.columns)
    yield from map(_markdown_row, table.rows)


def _markdown_row(cells: Sequence[str]) -> str:
    escaped = (re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", printable(cell)) for cell in cells)
    return f"| {' | '.join(escaped)} |"
