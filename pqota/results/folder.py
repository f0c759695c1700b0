"""A run's output folder. `attachments.zip` holds the rest, and ties the four files to one run."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ota_core.errors import InvalidInput, Rejected
from ota_core.io.inputs import check_input_file
from ota_core.io.streams import file_chunks, sha256_of
from ota_core.uptane.envelope import parsing
from pqota.results.archive import ArchiveReader, writing
from pqota.results.inputs import INPUTS, LEFT_OUT, OWN_ATTACKS, KeptInput, sha256_in

REPORT = "report.html"
OUTPUTS = (REPORT, "results.json", "junit.xml", "events.jsonl")
ATTACHMENTS = "attachments.zip"
_INDEX = "outputs.json"
_MAX_INDEX_BYTES = 1024**2
_HEADERS_BYTES = 1024  # at most, for one file: its two in a zip file, and its entry in a manifest
_SPARE_FILES = 8  # for the outputs, the manifest and the list of what was left out
_SPARE_BYTES = 1024**2  # for the signatures


class _Index(BaseModel):
    format: Literal[1] = 1
    sha256: dict[str, str]


def write_attachments(
    path: Path,
    files: Mapping[str, bytes],
    outputs: Mapping[str, Path],
    inputs: Sequence[KeptInput] = (),
) -> None:
    index = _Index(sha256={name: sha256_of(file_chunks(each)) for name, each in outputs.items()})
    inputs = sorted(inputs, key=lambda each: each.file.length)
    taken = [*map(len, files.values()), *(each.stat().st_size for each in outputs.values())]
    fitting = _how_many_fit([each.file.length for each in inputs], taken)
    with writing(path) as archive:
        archive.add(_INDEX, [index.model_dump_json().encode()])
        for name, data in files.items():
            archive.add(name, [data])
        for each in inputs[:fitting]:
            archive.add(each.name, file_chunks(each.copy))
        if left_out := inputs[fitting:]:
            archive.add(LEFT_OUT, [f"{each.excuse}\n".encode() for each in left_out])


def _how_many_fit(lengths: Sequence[int], taken: Sequence[int]) -> int:
    """In the bundle too. Deflating what is random adds less than a byte in a thousand."""
    room = zipfile.ZIP64_LIMIT - _SPARE_BYTES - _HEADERS_BYTES * (len(taken) + len(lengths))
    totals = accumulate(lengths, initial=sum(taken))
    by_size = sum(total + total // 1000 <= room for total in totals) - 1
    return max(0, min(by_size, zipfile.ZIP_FILECOUNT_LIMIT - _SPARE_FILES - len(taken)))


def files_of(folder: Path) -> Iterator[tuple[str, Iterator[bytes], str | None]]:
    """Each file's name and content and, for outputs and inputs, the SHA-256 that the run noted."""
    path = folder / ATTACHMENTS
    if not path.exists():
        raise InvalidInput(f"{folder} is not the output of a run: it has no {ATTACHMENTS}")
    for name in (*OUTPUTS, ATTACHMENTS):
        check_input_file(folder / name)
    with _as_bad_input(path), path.open("rb") as file:
        archive = ArchiveReader(file)

        def chunks(name: str) -> Iterator[bytes]:
            with _as_bad_input(path):
                yield from archive.chunks(name, zipfile.ZIP64_LIMIT)

        with parsing():
            index = _Index.model_validate_json(b"".join(archive.chunks(_INDEX, _MAX_INDEX_BYTES)))
            noted = {name: index.sha256[name] for name in OUTPUTS}
        for name, sha256 in noted.items():
            yield name, file_chunks(folder / name), sha256
        for name in archive.names:
            if name.startswith(("runs/", f"{INPUTS}/", f"{OWN_ATTACKS}/", LEFT_OUT)):
                yield name, chunks(name), sha256_in(name)


@contextmanager
def _as_bad_input(path: Path) -> Iterator[None]:
    try:
        yield
    except Rejected as rejection:
        raise InvalidInput(f"{path}: {rejection.detail}") from None
