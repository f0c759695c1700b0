"""YAML that remembers its line numbers. Scalars stay text, so `label: 1.10` keeps its zero."""

import base64
import os
import re
from collections.abc import Iterator, Sequence

import yaml

from ota_core.config.forms import MAX_DEPTH, TOO_DEEP, Lines, Place, as_typed, mistake_at
from ota_core.errors import InvalidInput
from ota_core.io.inputs import text_of

MAX_BYTES = 1024 * 1024
_MAX_VALUES = 100_000
_TOO_MANY = f"more than {_MAX_VALUES:,} values, aliases included"
_CURLY_QUOTES = re.compile("[\u201c\u201e](.*)[\u201c\u201d]|\u2018(.*)\u2019")
_Entry = tuple[yaml.ScalarNode, yaml.Node]


class Source:
    def __init__(self, name: str, text: bytes) -> None:
        self.name = name
        self.text = text
        self._lines = Lines()
        self._values = self._characters = 0  # an alias counts each time it is used
        root = self._compose(as_typed(text_of(text, name)))
        self._lines.note((), root.start_mark.line + 1)
        self.data = self._convert(root, ())

    def line(self, place: Sequence[str | int]) -> int:
        return self._lines.of(place)

    def error(self, place: Sequence[str | int], message: str) -> InvalidInput:
        return mistake_at(self.name, self.line(place), message)

    def _error_at(self, where: yaml.Node | yaml.Event, message: str) -> InvalidInput:
        line = where.start_mark.line + 1 if where.start_mark else 1
        return mistake_at(self.name, line, message)

    def _compose(self, text: str) -> yaml.Node:
        try:
            self._check_extent(text)
            documents = list(yaml.compose_all(text, yaml.CSafeLoader))
        except yaml.MarkedYAMLError as error:
            raise InvalidInput(f"{self.name}:{_syntax_error(error, text)}") from None
        except yaml.reader.ReaderError as error:
            line = text.partition(chr(error.character))[0].count("\n") + 1
            raise InvalidInput(f"{self.name}:{line}: not text: {error.reason}") from None
        filled: list[yaml.Node] = [each for each in documents if each.value != ""]
        if not filled:
            raise InvalidInput(f"{self.name}: the file is empty")
        if len(filled) > 1:
            raise self._error_at(filled[1], "a file holds one scenario; this begins a second")
        return filled[0]

    def _check_extent(self, text: str) -> None:
        """Before any tree is built, which libyaml does by recursion."""
        depth = 0
        for count, event in enumerate(yaml.parse(text, yaml.CSafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise self._error_at(event, TOO_DEEP)
            if count > 3 * _MAX_VALUES:  # a value's name, start and end
                raise self._error_at(event, _TOO_MANY)

    def _spend(self, node: yaml.Node, depth: int) -> None:
        self._values += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if depth > MAX_DEPTH:
            raise self._error_at(node, TOO_DEEP)
        if self._values > _MAX_VALUES:
            raise self._error_at(node, _TOO_MANY)
        if self._characters > MAX_BYTES:
            raise self._error_at(node, f"more than {MAX_BYTES:,} characters, aliases included")

    def _convert(self, node: yaml.Node, place: Place) -> object:
        self._spend(node, len(place))
        if isinstance(node, yaml.SequenceNode):
            return [self._child(item, item, (*place, n)) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            entries = self._entries(node, len(place)).items()
            return {name: self._child(key, value, (*place, name)) for name, (key, value) in entries}
        if node.tag.endswith(":binary"):  # YAML's one way to write a name that is not UTF-8
            try:
                return os.fsdecode(base64.b64decode(node.value))
            except ValueError:
                raise self._error_at(node, "!!binary needs base64") from None
        if _is_plain(node) and (quoted := _CURLY_QUOTES.fullmatch(node.value)):
            return quoted[1] or quoted[2] or ""
        return None if node.tag.endswith(":null") else node.value

    def _child(self, start: yaml.Node, node: yaml.Node, place: Place) -> object:
        self._lines.note(place, start.start_mark.line + 1)
        return self._convert(node, place)

    def _entries(self, node: yaml.MappingNode, depth: int) -> dict[str, _Entry]:
        """Its own fields win over those that `<<` merges in, and earlier merges over later."""
        own: dict[str, _Entry] = {}
        for key, value in _with_commas_rejoined(node):
            if not isinstance(key, yaml.ScalarNode):
                raise self._error_at(key, "a field's name must be plain text")
            self._spend(key, depth)
            if (name := key.value.strip()) in own:
                first = own[name][0].start_mark.line + 1
                raise self._error_at(key, f"{name!r:.60} is already given on line {first}")
            own[name] = key, value
        if "<<" not in own:
            return own
        key, merged = own.pop("<<")
        for base in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
            self._spend(base, depth + 1)
            if not isinstance(base, yaml.MappingNode):
                raise self._error_at(key, "'<<' takes an alias of some fields, or a list of them")
            for name, entry in self._entries(base, depth + 1).items():
                own.setdefault(name, entry)
        return own


def _with_commas_rejoined(node: yaml.MappingNode) -> Iterator[tuple[yaml.Node, yaml.Node]]:
    """YAML reads `{size: 1,1 MiB}` as `size: 1`, and a field `1 MiB` with no value."""
    pairs = list(reversed(node.value))
    while pairs:
        key, value = pairs.pop()
        parts = [value]
        while pairs and _continues(parts[-1], *pairs[-1]):
            parts.append(pairs.pop()[0])
        if len(parts) > 1:
            text = ",".join(part.value for part in parts)
            value = yaml.ScalarNode(value.tag, text, value.start_mark, parts[-1].end_mark)
        yield key, value


def _continues(before: yaml.Node, key: yaml.Node, value: yaml.Node) -> bool:
    return (
        all(map(_is_plain, (before, key, value)))
        and value.value == ""
        and (before.value[-1:] + key.value[:1]).isdecimal()
        and key.start_mark.index == before.end_mark.index + 1
    )


def _is_plain(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> str:
    lines = text.rstrip("\n").split("\n")
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    problem = error.problem or ""
    if re.match(r" *\t", lines[index]):
        problem = "indent with spaces, not tabs"
    elif problem.startswith("mapping values are not allowed"):
        problem = "check the indentation, and put any text that holds ': ' in quotes"
    elif "nesting depth" in problem:  # libyaml reads ahead, and has a limit of its own
        problem = TOO_DEEP
    elif "escape" in problem or "hexdecimal" in problem:
        problem = "a backslash in double quotes starts an escape; use single quotes"
    elif error.context and error.context_mark:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    return f"{index + 1}: not valid YAML: {problem}"
