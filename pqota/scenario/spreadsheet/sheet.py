"""CSV as spreadsheets save it. Every cell stays text, so leading zeros are kept."""

import csv
import difflib
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ota_core.config.forms import mistake_at, spelling
from ota_core.errors import InvalidInput
from ota_core.io.inputs import read_as_saved, text_of

_MAX_BYTES = 32 * 1024 * 1024
_MAX_LINES = 500_000
_MAX_COLUMNS = 1024
_MAX_TITLE_LINES = 20
_SEPARATORS = ",;\t|"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls
_KEPT_AS_TEXT = re.compile(r'="(.*)"|\'(.*)')  # ways to stop a spreadsheet dropping zeros
_FAILED_FORMULA = re.compile(r"#(N/A|NV|[A-Z/0]+[!?]|#+)")


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    cells: Mapping[str, str]  # by column, without those that are empty

    def error(self, message: str) -> InvalidInput:
        return mistake_at(self.path, self.line, message)


class Sheet:
    """`columns` gives the headings that each may have. Other columns are the user's own."""

    def __init__(
        self, path: Path, columns: Mapping[str, Sequence[str]], required: Sequence[str]
    ) -> None:
        self._path = path
        self._known = {spelling(each): name for name, names in columns.items() for each in names}
        data = read_as_saved(path, _MAX_BYTES)
        if data.startswith(_WORKBOOKS):
            raise InvalidInput(f"{path} is a workbook; save it as 'CSV UTF-8'")
        text = text_of(data, path, errors="replace")  # only a cell that is used has to be readable
        self._lines = list(islice(io.StringIO(text, None), _MAX_LINES + 1))
        if len(self._lines) > _MAX_LINES:
            raise InvalidInput(f"{path} has more than the limit of {_MAX_LINES:,} lines")
        if (found := self._find_headings(required)) is None:
            wanted = " and ".join(" or ".join(map(repr, columns[name])) for name in required)
            where = f"none of the first {_MAX_TITLE_LINES} lines"
            raise InvalidInput(f"{path}: {where} has both headings: {wanted}")
        self._start, self._separator = found

    def rows(self) -> Iterator[Row]:
        records = self._records(self._start, self._separator)
        line, headings = next(records)
        positions = self._positions(line, headings)
        for line, cells in records:
            if not any(cells) or cells == headings:
                continue
            if any(cells[len(headings) :]):
                problem = f"there are more cells than headings; quote any with {self._separator!r}"
                raise self._error(line, problem)
            used = {name: cells[at] for name, at in positions.items() if at < len(cells)}
            texts = {name: self._text(line, name, cell) for name, cell in used.items()}
            yield Row(self._path, line, {name: text for name, text in texts.items() if text})

    def _find_headings(self, required: Sequence[str]) -> tuple[int, str] | None:
        for start in range(min(len(self._lines), _MAX_TITLE_LINES)):
            for separator in _SEPARATORS:
                with suppress(InvalidInput):  # a title need not be CSV
                    _, cells = next(self._records(start, separator))
                    if {self._known.get(spelling(cell)) for cell in cells} >= set(required):
                        return start, separator
        return None

    def _records(self, start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
        lines = islice(self._lines, start, None)
        # Strict, or one stray quote would swallow the rows below it.
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        line = start + 1
        try:
            for cells in reader:
                if len(cells) > _MAX_COLUMNS:
                    raise self._error(line, f"there are more than {_MAX_COLUMNS:,} columns")
                yield line, [cell.strip() for cell in cells]
                line = start + reader.line_num + 1
        except csv.Error as error:
            raise self._error(line, f"not valid CSV; check this row's quotes ({error})") from None

    def _positions(self, line: int, headings: list[str]) -> dict[str, int]:
        positions: dict[str, int] = {}
        for at, heading in enumerate(headings):
            name = self._known.get(spelling(heading))
            if name and (first := positions.setdefault(name, at)) != at:
                problem = f"{headings[first]!r} and {heading!r} both give the {name}; rename one"
                raise self._error(line, problem)
        absent = [each for each, name in self._known.items() if name not in positions]
        for heading in headings:
            if near := difflib.get_close_matches(spelling(heading)[:60], absent, 1, cutoff=0.88):
                problem = f"did you mean {self._known[near[0]]!r}? If not, rename {heading!r}"
                raise self._error(line, problem)
        return positions

    def _text(self, line: int, column: str, cell: str) -> str:
        if "\ufffd" in cell:
            raise self._error(line, f"{column}: not UTF-8 or UTF-16; save the file as 'CSV UTF-8'")
        if _FAILED_FORMULA.fullmatch(cell):
            raise self._error(line, f"{column}: {cell} is a spreadsheet's error, not a value")
        kept = _KEPT_AS_TEXT.fullmatch(cell)
        return (kept[1] or kept[2] or "").strip() if kept else cell

    def _error(self, line: int, message: str) -> InvalidInput:
        return mistake_at(self._path, line, message)
