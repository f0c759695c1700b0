"""A run's output folder. `attachments.zip` holds the rest, and ties the four files to one run."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ota_core.errors import InvalidInput, Rejected
from ota_core.io.inputs import check_input_file
from ota_core.io.streams import file_chunks, sha256_of
from ota_core.uptane.envelope import parsing
from pqota.results.archive import ArchiveReader, writing

REPORT = "report.html"
OUTPUTS = (REPORT, "results.json", "junit.xml", "events.jsonl")
ATTACHMENTS = "attachments.zip"
_INDEX = "outputs.json"
_MAX_ATTACHMENT_BYTES = 64 * 1024**2


class _Index(BaseModel):
    format: Literal[1] = 1
    sha256: dict[str, str]


def write_attachments(path: Path, files: Mapping[str, bytes], outputs: Mapping[str, Path]) -> None:
    index = _Index(sha256={name: sha256_of(file_chunks(each)) for name, each in outputs.items()})
    with writing(path) as archive:
        archive.add(_INDEX, [index.model_dump_json().encode()])
        for name, data in files.items():
            archive.add(name, [data])


def files_of(folder: Path) -> Iterator[tuple[str, Iterable[bytes], str | None]]:
    """Each file's name and content and, for the four outputs, the SHA-256 that the run noted."""
    path = folder / ATTACHMENTS
    if not path.exists():
        raise InvalidInput(f"{folder} is not the output of a run: it has no {ATTACHMENTS}")
    for name in (*OUTPUTS, ATTACHMENTS):
        check_input_file(folder / name)
    try:
        with path.open("rb") as file:
            archive = ArchiveReader(file)

            def read(name: str) -> bytes:
                return b"".join(archive.chunks(name, _MAX_ATTACHMENT_BYTES))

            with parsing():
                index = _Index.model_validate_json(read(_INDEX))
                noted = {name: index.sha256[name] for name in OUTPUTS}
            for name, sha256 in noted.items():
                yield name, file_chunks(folder / name), sha256
            for name in archive.names:
                if name.startswith("runs/"):
                    yield name, [read(name)], None
    except Rejected as rejection:
        raise InvalidInput(f"{path}: {rejection.detail}") from None
