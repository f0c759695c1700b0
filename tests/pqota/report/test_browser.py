"""The report as headless Chromium lays it out, on screens and on paper."""

import html
import json
import re
import subprocess

import pytest

from pqota.report.page import render_page
from support.browser import chromium, tool

pytestmark = pytest.mark.slow

# The report runs no script, and a window cannot be as narrow as a phone: so a frame holds it.
PROBE = """<!doctype html><pre></pre>
<iframe src="report.html" width="390" height="700"></iframe>
<iframe src="report.html" width="1280" height="700"></iframe>
<script>
onload = () => {
  const found = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, all = (query) => [...page.querySelectorAll(query)];
    const sheets = () => all(".sheet").filter((each) => each.checkVisibility());
    const seen = found[frame.width] = {openAtFirst: sheets().length, attacks: [], migration: []};
    seen.answerEnds = page.querySelector("h1").getBoundingClientRect().bottom;
    for (const each of all("details")) each.open = true;
    seen.overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
    seen.bars = all(".bar i").map((each) => each.getBoundingClientRect().width);
    for (const cell of all("a.cell")) {
      cell.click();
      const [sheet, ...others] = sheets();
      const overflow = sheet.scrollWidth - sheet.clientWidth, text = sheet.innerText;
      sheet.querySelector(".close").click();
      const where = cell.closest("section").id, tags = cell.innerText;
      const row = cell.closest("tr").querySelector("th").firstChild.textContent;
      seen[where].push({text, tags, row, overflow, others: others.length + sheets().length});
    }
  }
  document.querySelector("pre").textContent = JSON.stringify(found);
};
</script>"""


@pytest.fixture(scope="module")
def folder(real_results, tmp_path_factory):
    """Two runs, so that each starts closed."""
    folder = tmp_path_factory.mktemp("browser")
    (run,) = real_results.runs
    other = run.model_copy(update={"attacks": [], "stages": [], "costs": []})
    twice = real_results.model_copy(update={"runs": [run, other]})
    (folder / "report.html").write_bytes(render_page(twice))
    return folder


@pytest.fixture(scope="module")
def screens(folder):
    (probe := folder / "probe.html").write_text(PROBE)
    dom = chromium(folder, "--allow-file-access-from-files", "--dump-dom", probe.as_uri())
    return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom, re.S)[1]))


@pytest.mark.parametrize("width", ["390", "1280"])
def test_nothing_scrolls_sideways(screens, width):
    assert screens[width]["overflow"] == 0
    cells = screens[width]["attacks"] + screens[width]["migration"]
    assert {cell["overflow"] for cell in cells} == {0}


@pytest.mark.parametrize("width", ["390", "1280"])
def test_the_answer_is_on_the_first_screen(screens, width):
    assert screens[width]["answerEnds"] < 700


@pytest.mark.parametrize("width", ["390", "1280"])
def test_each_ecus_cell_opens_on_its_own_findings_and_probes(screens, width):
    cells = screens[width]["migration"]
    assert [cell["others"] for cell in cells] == [0] * 11
    for cell in cells:
        assert cell["text"].removeprefix("Close").strip().startswith(f"{cell['row']} in ")
        assert all(tag in cell["text"] for tag in cell["tags"].split())
        assert ("Remedy" in cell["text"]) == (cell["tags"].strip() != "safe")
        assert "Probes of" in cell["text"]
    assert {"safe", "forgeable"} <= {tag for cell in cells for tag in cell["tags"].split()}


@pytest.mark.parametrize("width", ["390", "1280"])
def test_each_cell_opens_on_its_own_evidence_and_closes(screens, width):
    assert screens[width]["openAtFirst"] == 0
    assert [cell["others"] for cell in screens[width]["attacks"]] == [0] * 5
    control, blocked, lost, _, detected = (cell["text"] for cell in screens[width]["attacks"])
    assert "installed brake-1" in control
    assert re.search(r"Stopped by\s+bad-signature", blocked)
    assert "director/sedan-1/metadata/timestamp.json" in blocked
    assert "forges Director Root" in lost
    assert "No recovery over the air" in lost
    assert "the Director marks it as overdue" in detected


def test_the_bars_are_in_proportion(screens, real_results):
    safe = sum(each.safe for each in real_results.runs[0].stages[0].vehicles)
    safe_width, unsafe_width = screens["1280"]["bars"]
    assert safe_width / unsafe_width == pytest.approx(safe / (6 - safe), rel=0.02)


def test_paper_shows_what_the_screen_folds_away(folder, real_results):
    reader, pdf = tool("pdftotext"), folder / "report.pdf"
    chromium(folder, f"--print-to-pdf={pdf}", (folder / "report.html").as_uri())
    text = subprocess.run([reader, pdf, "-"], capture_output=True, text=True, check=True).stdout
    assert text.count("Operator told") == 5
    assert text.count("Probes of") == 11
    assert text.count(real_results.runs[0].keys[0].fingerprint) == 2
    assert "wifi" in text.partition("Bytes are means")[0]  # the widest table's last column
