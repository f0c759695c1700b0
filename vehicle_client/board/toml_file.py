"""Reading TOML into a model, so that each mistake is named with its line."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ota_core.config.forms import (
    MAX_DEPTH,
    TOO_DEEP,
    Form,
    Lines,
    Place,
    as_typed,
    explained,
    mistake_at,
)
from ota_core.errors import InvalidInput
from ota_core.io.inputs import read_small_file

_MAX_BYTES = 256 * 1024
_Model = TypeVar("_Model", bound=Form)
_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_KEY = rf"{_PART}(?:\.{_PART})*+"


class TomlFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._text = as_typed(read_small_file(path, _MAX_BYTES))

    def read(self, model: type[_Model]) -> _Model:
        try:
            return model.model_validate(self._parse())
        except ValidationError as error:
            raise self.error(*explained(error)) from None

    def error(self, place: Place, message: str) -> InvalidInput:
        return mistake_at(self._path, self._lines().of(place), message)

    def _parse(self) -> dict[str, Any]:
        # tomllib's time and memory grow with the square of a dotted key's length.
        if deep := re.search(rf"(?:\.{_PART}){{{MAX_DEPTH}}}", self._text):
            line = self._text.count("\n", 0, deep.start()) + 1
            raise mistake_at(self._path, line, TOO_DEEP)
        try:
            return tomllib.loads(self._text)
        except RecursionError:
            raise InvalidInput(f"{self._path}: {TOO_DEEP}") from None
        except tomllib.TOMLDecodeError as error:
            raise self._syntax_error(str(error)) from None
        except ValueError:
            raise InvalidInput(f"{self._path}: a number has too many digits") from None

    def _syntax_error(self, message: str) -> InvalidInput:
        problem, _, where = message.rpartition(" (at ")
        lines = self._text.rstrip().split("\n")
        found = re.match(r"line ([0-9]+)", where)
        number = min(int(found[1]), len(lines)) if found else len(lines)
        name, _, value = (part.strip() for part in lines[number - 1].partition("="))
        if problem.startswith(("Cannot overwrite", "Cannot declare")):
            problem = f"{name:.60} is given twice"
        elif re.match(r"[\w/.\u201c\u201e\u2018]", value):
            problem = f'cannot read {value:.60}; all but a plain number goes in quotes, as in "36h"'
        return mistake_at(self._path, number, f"not valid TOML: {problem}")

    def _lines(self) -> Lines:
        """tomllib keeps no positions, so look for the lines that begin a table or a setting."""
        lines = Lines()
        table: tuple[str, ...] = ()
        for number, line in enumerate(self._text.split("\n"), start=1):
            if match := re.match(rf"\s*\[+({_KEY})\]|({_KEY})=", line):
                with suppress(tomllib.TOMLDecodeError):
                    table = _parts(match[1]) if match[1] else table
                    place = table + (_parts(match[2]) if match[2] else ())
                    for length in range(1, len(place) + 1):
                        lines.note(place[:length], number)
        return lines


def _parts(key: str) -> tuple[str, ...]:
    return tuple(tomllib.loads(f"{part}=0").popitem()[0] for part in re.findall(_PART, key))
