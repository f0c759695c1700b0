"""`bench.html` on paper, where nothing can scroll."""

import re
import subprocess

import pytest

from pqota.bench.report import tables
from pqota.bench.report.page import render_page
from support.browser import chromium, tool


@pytest.mark.slow
def test_every_machines_column_is_printed(run_of, tmp_path):
    def figures(machine):
        parts = enumerate(("hashing", "signature", "total"), start=1)
        return {f"experiments falcon-512 L-paper {p}": 1000 * (machine + 100 * n) for n, p in parts}

    runs = [run_of(figures(number), name=f"board-{number}") for number in range(1, 7)]
    (page := tmp_path / "bench.html").write_bytes(render_page(tables.named(runs)))
    chromium(tmp_path, f"--print-to-pdf={(pdf := tmp_path / 'bench.pdf')}", page.as_uri())
    reading = [tool("pdftotext"), "-raw", pdf, "-"]
    printed = "".join(subprocess.check_output(reading, text=True).split())
    cells = re.findall(r"<t[dh]\b[^>]*>([^<&]+)<", page.read_text())
    assert any(cell.startswith("306") for cell in cells)
    cells = ["".join(cell.split()) for cell in cells]
    assert {cell for cell in cells if printed.count(cell) < cells.count(cell)} == set()
