"""Finding a scenario, by path or by bundled name, and reading it."""

from dataclasses import dataclass, replace
from importlib import resources
from importlib.resources.abc import Traversable
from itertools import chain
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from ota_core.errors import InvalidInput, suggest
from ota_core.inputs import check_input_file, read_small_file
from ota_service.web import MAX_IMAGE_BYTES
from pqota.scenario.consistency import Consistency
from pqota.scenario.fleet import MAX_GROUP_SIZE
from pqota.scenario.schema import Scenario
from pqota.scenario.source import Source

_BUNDLED = resources.files("pqota") / "bundled"
_MAX_SCENARIO_BYTES = 1024 * 1024
_PLAIN_WORDS = {
    "model_type": "expected fields of the form 'name: value'",
    "dict_type": "expected fields of the form 'name: value'",
    "list_type": "expected a list",
    "string_type": "expected a single value",
    "int_parsing": "expected a whole number",
    "int_type": "expected a whole number",
    "bool_parsing": "expected true or false",
    "too_short": "it cannot be empty",
}


@dataclass(frozen=True)
class LoadedScenario:
    scenario: Scenario
    source: Source
    files: dict[str, Path]  # by image name

    def overridden(self, seed: int | None, vehicles: int | None) -> Self:
        scenario = self.scenario
        if seed is not None:
            scenario = scenario.model_copy(update={"seed": seed})
        if vehicles is not None:
            if not 1 <= vehicles <= MAX_GROUP_SIZE:
                raise InvalidInput(f"--vehicles takes a number from 1 to {MAX_GROUP_SIZE:,}")
            fleet = [group.model_copy(update={"count": vehicles}) for group in scenario.fleet]
            scenario = scenario.model_copy(update={"fleet": fleet})
        return replace(self, scenario=scenario)

    def variants(self) -> list[Self]:
        return [replace(self, scenario=variant) for variant in self.scenario.variants()]


def bundled_scenarios() -> dict[str, bytes]:
    sets = (_files_in(_BUNDLED / name) for name in bundled_sets())
    return dict(chain(_files_in(_BUNDLED).items(), *(each.items() for each in sets)))


def bundled_sets() -> dict[str, list[str]]:
    """Each folder's name stands for all the scenarios in it."""
    folders = sorted(filter(lambda each: each.is_dir(), _BUNDLED.iterdir()), key=str)
    return {folder.name: list(_files_in(folder)) for folder in folders}


def _files_in(folder: Traversable) -> dict[str, bytes]:
    files = sorted(folder.iterdir(), key=lambda file: file.name)
    return {
        file.name.removesuffix(".yaml"): file.read_bytes()
        for file in files
        if file.name.endswith(".yaml")
    }


def bundled_text(name: str) -> bytes:
    bundled = bundled_scenarios()
    if members := bundled_sets().get(name):
        raise InvalidInput(f"{name!r} stands for several scenarios: {', '.join(members)}")
    if name not in bundled:
        hint = suggest(name, [*bundled, *bundled_sets()])
        raise InvalidInput(f"no scenario is bundled as {name!r}; {hint}")
    return bundled[name]


def load_bundled(name: str) -> LoadedScenario:
    return _load(Source(f"{name}.yaml", bundled_text(name)), name, Path())


def load_all(argument: str) -> list[LoadedScenario]:
    if argument in bundled_sets() and not Path(argument).is_file():
        return [load_bundled(name) for name in bundled_sets()[argument]]
    return [load(argument)]


def load(argument: str) -> LoadedScenario:
    """A file wins over a bundled scenario of the same name."""
    path = Path(argument)
    if not path.is_file() and path.name == argument and not path.suffix:
        return load_bundled(argument)
    return _load(
        Source(argument, read_small_file(path, _MAX_SCENARIO_BYTES)), path.stem, path.parent
    )


def _load(source: Source, default_name: str, folder: Path) -> LoadedScenario:
    data = source.data
    try:
        scenario = Scenario.model_validate(
            {"name": default_name, **data} if isinstance(data, dict) else data
        )
    except ValidationError as error:
        raise _explained(error, source) from None
    Consistency(scenario, source).check()
    files = {}
    for name, image in scenario.images.items():
        if image.file is not None:
            files[name] = folder / image.file
            try:
                check_input_file(files[name], MAX_IMAGE_BYTES)
            except InvalidInput as error:
                raise source.error(["images", name, "file"], str(error)) from None
    return LoadedScenario(scenario, source, files)


def _explained(error: ValidationError, source: Source) -> InvalidInput:
    problem = error.errors()[0]
    place = [part for part in problem["loc"] if part != "[key]"]
    if problem["type"] == "field":
        return source.error([*place, problem["ctx"]["field"]], problem["msg"])
    field = next((part for part in reversed(place) if isinstance(part, str)), "the scenario")
    if problem["type"] == "missing":
        return source.error(place, f"{field!r} is missing")
    message = _PLAIN_WORDS.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    return source.error(place, f"{field}: {message.replace('Input should', 'it should')}")
