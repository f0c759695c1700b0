"""A run's folder in an unzipped bundle, from which that run is repeated."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from ota_core.config.forms import Place, explained
from ota_core.errors import InvalidInput
from ota_core.io.inputs import check_firmware, read_as_saved
from ota_core.io.streams import file_chunks, sha256_of
from pqota.results.inputs import (
    INPUTS,
    OWN_ATTACKS,
    RECORD,
    SCENARIO,
    InputFile,
    RunInputs,
    place_name,
)
from pqota.scenario.source import MAX_BYTES, Source

_MAX_RECORD_BYTES = 16 * MAX_BYTES


class RecordedRun:
    """It opens only the bundle's own copies, wherever the scenario says that its files are."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._bundle = folder.resolve().parent.parent
        try:
            record = read_as_saved(folder / RECORD, _MAX_RECORD_BYTES)
            self.inputs = RunInputs.model_validate_json(record)
        except ValidationError as error:
            raise InvalidInput(f"{folder / RECORD}: {explained(error)[1]}") from None

    def source(self) -> Source:
        path = _checked(self.folder / SCENARIO, self.inputs.scenario)
        return Source(str(path), read_as_saved(path, MAX_BYTES))

    def locate(self, place: Place, written: Path) -> Path:
        if (file := self.inputs.files.get(place_name(place))) is None:
            raise InvalidInput(f"{self.folder / RECORD} does not list {written}")
        return _checked(self._bundle / INPUTS / file.sha256, file)

    @contextmanager
    def hinting_at_attacks(self) -> Iterator[None]:
        """They are someone's Python, so nothing but the user's word may run them."""
        try:
            yield
        except InvalidInput as error:
            if not self.inputs.attacks:
                raise
            hint = f"read {self._bundle / OWN_ATTACKS}, and name it in PQOTA_ATTACKS"
            raise InvalidInput(f"{error} (the run had attacks of its own: {hint})") from None


def _checked(path: Path, file: InputFile) -> Path:
    if not path.exists():
        raise InvalidInput(f"the bundle lacks {file.name}; copy that file to {path}")
    if check_firmware(path) != file.length or sha256_of(file_chunks(path)) != file.sha256:
        raise InvalidInput(f"{path} is not the {file.name} that the run read")
    return path
