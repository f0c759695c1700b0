"""`junit.xml`: a suite for each run, and a case for each expectation, attack and stage."""

from collections.abc import Iterator, Sequence

from pqota.judge.controls import Doubt
from pqota.report.grid import AttackCell, attack_grid
from pqota.report.junit_xml import JunitCase, junit_document
from pqota.report.stages import safe_count, tallies
from pqota.report.verdict.caveats import of_input, of_stage
from pqota.report.words import listed, share, stolen
from pqota.results.models import Results, RunResult, summarise
from pqota.results.stages import StageResult


def render_junit(results: Results) -> bytes:
    findings = list(attack_grid(results).findings())
    return junit_document(
        (run.title, _cases(run, [each for each in findings if each.run is run]))
        for run in results.runs
    )


def _cases(run: RunResult, findings: Sequence[AttackCell]) -> Iterator[JunitCase]:
    """Names leave the outcome out, so that a CI server can follow a case from run to run."""
    for each in run.expectations:
        yield JunitCase(f"line {each.line}: expect {each.text}", summarise(each.failures))
    for finding in findings:
        attack = finding.attack
        name = (
            f"line {attack.line}: {attack.kind} with {stolen(attack.stolen_keys)} "
            f"on {listed(finding.groups)} ({finding.column})"
        )
        verdict = " ".join(filter(None, (finding.verdict, attack.rejection)))
        doubt = finding.doubt.value if finding.doubt else None
        is_void = finding.doubt is Doubt.CONTROL_HELD and not attack.problem
        output = list(filter(None, (verdict, doubt)))
        yield JunitCase(name, attack.problem, output, skipped=doubt if is_void else None)
    for number, stage in enumerate(run.stages, start=1):
        # Only an expectation says which findings a scenario may have.
        yield JunitCase(f"stage {number}: {stage.name}", output=[*_findings(stage), *of_input(run)])


def _findings(stage: StageResult) -> Iterator[str]:
    total = len(stage.vehicles)
    yield f"safe: {share(safe_count(stage), total)}, under {stage.signing}"
    for each in tallies(stage):
        where = f"{listed(each.vehicles.values())}; {listed(each.commonest_hardware)}"
        yield f"{each.kind}: {share(len(each.vehicles), total)} ({where})"
    yield from of_stage(stage)
