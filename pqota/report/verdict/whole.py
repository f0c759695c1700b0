"""The whole verdict: a headline, statements with the worst first, and what weakens them."""

from dataclasses import dataclass

from pqota.report.grid import Grid
from pqota.report.verdict import attacks, migration, updates
from pqota.report.verdict.caveats import caveats, of_input
from pqota.report.verdict.statement import Statement
from pqota.report.words import share
from pqota.results.models import Results


@dataclass(frozen=True)
class ReportVerdict:
    headline: str
    tone: str  # bad, open or good
    failure: str  # empty if every run passed
    statements: list[Statement]
    caveats: list[str]
    count: str


def verdict_on(results: Results, grid: Grid) -> ReportVerdict:
    statements = sorted(
        [
            *migration.statements(results, grid),
            *attacks.statements(results, grid),
            *updates.statements(results),
        ],
        key=lambda each: (each.gravity, -each.extent),
    )
    headline, tone = statements[0].headline, statements[0].gravity.tone
    if tone == "good" and any(map(of_input, results.runs)):
        headline, tone = (
            f"{headline.removesuffix('.')}, but part of the input was not used.",
            "open",
        )
    total, failed = len(results.runs), sum(not run.passed for run in results.runs)
    failure = ""
    if failed:
        failure = "The run failed." if total == 1 else f"{share(failed, total, 'run')} failed."
        tone = "open" if tone == "good" else tone
    count = f"{total - failed} of {total} runs passed."
    return ReportVerdict(headline, tone, failure, statements, caveats(results), count)
