"""The lab's findings: on the terminal, as JUnit's cases, and as a page."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from pqota.report.junit_xml import JunitCase, junit_document
from pqota.report.page import templates
from pqota.report.words import counted
from pqota.results.models import Results, RunResult
from pqota.results.trials import TrialResult, TrialVerdict

_MOST_PROBLEMS = 20  # on the terminal
_TAGS = {TrialVerdict.UNDECIDED: "open", TrialVerdict.DRIVER_ERROR: "failed"}


def headline(run: RunResult) -> str:
    counts = Counter(each.verdict for each in run.trials)
    if fallen := counts[TrialVerdict.SUCCEEDED]:
        return f"{counted(fallen, 'attack')} succeeded against the client."
    if counts[TrialVerdict.FAILED]:
        return "The client failed an honest update."
    if counts[TrialVerdict.DRIVER_ERROR]:
        return "The driver failed, so the client is not proved."
    if undecided := counts[TrialVerdict.UNDECIDED]:
        return f"{counted(undecided, 'trial')} reached no verdict, so the client is not proved."
    if not (blocked := counts[TrialVerdict.BLOCKED]):
        return "No attack was tried."
    absent = counts[TrialVerdict.NOT_APPLICABLE]
    rest = f"; {counted(absent, 'trial')} did not apply" if absent else ""
    return f"The client blocked {counted(blocked, 'attack')}, and none succeeded{rest}."


def tally(run: RunResult) -> str:
    counts = Counter(each.verdict for each in run.trials)
    parts = (f"{counts[verdict]} {verdict}" for verdict in TrialVerdict if counts[verdict])
    return f"{counted(len(run.trials), 'trial')} under {run.signing}: {', '.join(parts)}."


def summary_lines(run: RunResult) -> Iterator[str]:
    failing = [each for each in run.trials if each.problem]
    for each in failing[:_MOST_PROBLEMS]:
        yield from ("", f"FAILED {each.kind}: {each.verdict}", f"  {each.problem}")
    if failing[_MOST_PROBLEMS:]:
        yield from ("", f"The report has {len(failing) - _MOST_PROBLEMS} more.")
    yield from ("", headline(run), tally(run), "Not tried, or assumed:")
    for caveat in run.caveats:
        yield from textwrap.wrap(caveat, 100, initial_indent="  - ", subsequent_indent="    ")
    if failing:
        yield f"To repeat one: {failing[0].command}"
    if kept := [each.traffic for each in run.trials if each.traffic]:
        yield f"The traffic of {counted(len(kept), 'trial')} is beside the report, as in {kept[-1]}"


def render_lab_junit(results: Results) -> bytes:
    run = results.runs[0]
    cases = [_case(each) for each in run.trials]
    said = JunitCase("not tried, or assumed", skipped=" ".join(run.caveats))
    return junit_document([(run.title, [*cases, said])])


def render_lab_page(results: Results) -> bytes:
    run = results.runs[0]
    verdicts = {each.verdict for each in run.trials}
    is_clear = TrialVerdict.BLOCKED in verdicts and TrialVerdict.NOT_APPLICABLE not in verdicts
    page = templates().get_template("lab.html")
    return page.render(
        results=results,
        run=run,
        headline=headline(run),
        tally=tally(run),
        tone="bad" if not run.passed else "good" if is_clear else "open",
        failing=[each for each in run.trials if each.problem],
        topics=[(topic, [*them]) for topic, them in groupby(run.trials, lambda each: each.topic)],
        tag_of=lambda verdict: _TAGS.get(verdict, verdict),
    ).encode()


def _case(trial: TrialResult) -> JunitCase:
    output = [f"{trial.check} ({trial.clause}).", *(f"Served: {p.served}." for p in trial.polls)]
    if trial.verdict is TrialVerdict.NOT_APPLICABLE:
        return JunitCase(trial.kind, output=output, skipped=trial.reason)
    if trial.verdict in (TrialVerdict.UNDECIDED, TrialVerdict.DRIVER_ERROR):
        return JunitCase(trial.kind, output=output, error=trial.problem)
    return JunitCase(trial.kind, trial.problem, output)
