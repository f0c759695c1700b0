"""Writing the four output files: all of them, or none."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from ota_core.errors import InvalidInput
from ota_core.files import draft_of, write_chunks
from pqota.report.junit import render_junit
from pqota.report.page import render_page
from pqota.results import Results

REPORT = "report.html"
_NAMES = (REPORT, "results.json", "junit.xml", "events.jsonl")


def check_output_folder(folder: Path) -> None:
    """Before the run, so that its work is not lost; and without making the folder yet."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InvalidInput(f"cannot write to {folder}: {existing} is not a folder")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InvalidInput(f"cannot write to {folder}: permission denied")
    for name in _NAMES:
        if (folder / name).is_dir():
            raise InvalidInput(f"cannot write {folder / name}: it is a folder")


def write_outputs(results: Results, folder: Path) -> None:
    contents = (
        [render_page(results)],
        [results.model_dump_json(indent=2).encode(), b"\n"],
        [render_junit(results)],
        _event_lines(results),
    )
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:  # none takes its place until all are written
        for name, chunks in zip(_NAMES, contents, strict=True):
            write_chunks(drafts.enter_context(draft_of(folder / name)), chunks)


def _event_lines(results: Results) -> Iterator[bytes]:
    for index, run in enumerate(results.runs):
        for event in run.events:
            common = {"format": results.format, "run": index, "scenario": run.scenario}
            line = common | {"seconds": event.seconds, "event": event.event} | event.details
            yield json.dumps(line).encode() + b"\n"
