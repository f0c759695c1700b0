"""YAML that remembers its line numbers. Scalars stay text, so `label: 1.10` keeps its zero."""

from collections.abc import Sequence

import yaml

from ota_core.errors import InvalidInput

Place = tuple[str | int, ...]
_MAX_NODES = 100_000  # an alias counts each time it is used
_MAX_DEPTH = 20


class Source:
    def __init__(self, name: str, text: bytes) -> None:
        self.name = name
        self.text = text
        self._lines: dict[Place, int] = {}
        try:
            root = yaml.compose(text, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InvalidInput(f"{name}:{line}: not valid YAML: {error.problem}") from None
        except yaml.YAMLError:
            raise InvalidInput(f"{name}: not a UTF-8 or UTF-16 text file") from None
        except RecursionError:
            raise InvalidInput(f"{name}: nested more than {_MAX_DEPTH} levels deep") from None
        if root is None:
            raise InvalidInput(f"{name}: the file is empty")
        self.data = self._convert(root, (), root.start_mark.line)

    def line(self, place: Sequence[str | int]) -> int:
        """The line of that field or, if it is absent, of the nearest one around it."""
        known = (tuple(place[:length]) for length in range(len(place), -1, -1))
        return next(self._lines[prefix] for prefix in known if prefix in self._lines)

    def error(self, place: Sequence[str | int], message: str) -> InvalidInput:
        return InvalidInput(f"{self.name}:{self.line(place)}: {message}")

    def _convert(self, node: yaml.Node, place: Place, line_index: int) -> object:
        self._lines[place] = line_index + 1
        if len(self._lines) > _MAX_NODES:
            raise self.error(place, f"more than {_MAX_NODES:,} values, aliases included")
        if len(place) > _MAX_DEPTH:
            raise self.error(place, f"nested more than {_MAX_DEPTH} levels deep")
        if isinstance(node, yaml.SequenceNode):
            return [
                self._convert(item, (*place, index), item.start_mark.line)
                for index, item in enumerate(node.value)
            ]
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, place)
        return None if node.tag.endswith(":null") else node.value

    def _convert_mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, object]:
        fields: dict[str, object] = {}
        for key, value in node.value:
            where = f"{self.name}:{key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InvalidInput(f"{where}: a field's name must be plain text")
            if key.value in fields:
                first = self.line((*place, key.value))
                raise InvalidInput(f"{where}: {key.value!r} is already given on line {first}")
            fields[key.value] = self._convert(value, (*place, key.value), key.start_mark.line)
        return fields
