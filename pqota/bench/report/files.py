"""Writing the four output files: all of them, or none."""

import csv
import io
import json
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from ota_core.errors import InvalidInput
from ota_core.io.files import draft_of
from ota_core.io.text import printable
from pqota.bench.findings import findings
from pqota.bench.report.page import render_page
from pqota.bench.report.tables import Runs, summary
from pqota.bench.report.text import markdown
from pqota.bench.results import FORMAT
from pqota.bench.targets import targets
from pqota.report.files import check_output_folder

PAGE = "bench.html"


def _render_json(runs: Runs) -> bytes:
    entries = [
        {
            "basis": run.basis,
            **run.model_dump(mode="json"),
            "targets": list(map(asdict, targets(run))),
            "findings": list(map(asdict, findings(run))),
        }
        for run in runs.values()
    ]
    return json.dumps({"format": FORMAT, "runs": entries}, indent=2).encode() + b"\n"


def _render_csv(runs: Runs) -> bytes:
    """No cell can be a formula: a board's name follows "Board", and other names are checked."""
    text = io.StringIO()
    fields = ["format", "machine", "basis", "section", "algorithm", "case", "quantity", "unit"]
    fields += ["samples", "mean", "ci95", "median"]
    writer = csv.DictWriter(text, fields, extrasaction="ignore", quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for name, run in runs.items():
        common = {"format": FORMAT, "machine": printable(name), "basis": run.basis}
        for entry in run.measurements:
            writer.writerow(common | entry.model_dump(mode="json") | {"samples": len(entry.values)})
    return text.getvalue().encode()


def _render_markdown(runs: Runs) -> bytes:
    return "".join("\n" + "\n".join(markdown(table)) + "\n" for table in summary(runs)).encode()


_RENDERERS = {
    PAGE: render_page,
    "bench.json": _render_json,
    "bench.csv": _render_csv,
    "bench.md": _render_markdown,
}


def check_outputs(folder: Path, inputs: list[Path]) -> None:
    """Before the run, so that neither its work nor a board's is lost."""
    check_output_folder(folder, _RENDERERS)
    for path in (folder / name for name in _RENDERERS):
        if path.exists() and any(map(path.samefile, inputs)):
            raise InvalidInput(f"the results would replace {path}; rename it, or give --out")


def write_outputs(runs: Runs, folder: Path) -> None:
    contents = {name: render(runs) for name, render in _RENDERERS.items()}
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:  # none takes its place until all are written
        for name, content in contents.items():
            drafts.enter_context(draft_of(folder / name)).write_bytes(content)
