"""`junit.xml`: a suite for each run, and a case for each expectation, attack and stage."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from ota_core.io.text import printable
from pqota.report.grid import AttackCell, attack_grid
from pqota.report.stages import safe_count, tallies
from pqota.report.verdict.caveats import of_stage
from pqota.report.words import listed, share, stolen
from pqota.results.models import Results, RunResult, summarise
from pqota.results.stages import StageResult


def render_junit(results: Results) -> bytes:
    root = ElementTree.Element("testsuites", name="pqota")
    findings = list(attack_grid(results).findings())
    for run in results.runs:
        suite = ElementTree.SubElement(root, "testsuite", name=printable(run.title))
        for name, failure, output in _cases(run, [each for each in findings if each.run is run]):
            case = ElementTree.SubElement(suite, "testcase", classname=suite.attrib["name"])
            case.set("name", printable(name))
            if failure:
                ElementTree.SubElement(case, "failure", message=printable(failure))
            if output:
                ElementTree.SubElement(case, "system-out").text = "\n".join(map(printable, output))
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
        element.set("errors", "0")
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _cases(
    run: RunResult, findings: Sequence[AttackCell]
) -> Iterator[tuple[str, str | None, list[str]]]:
    """Names leave the outcome out, so that a CI server can follow a case from run to run."""
    for each in run.expectations:
        yield f"line {each.line}: expect {each.text}", summarise(each.failures), []
    for finding in findings:
        attack = finding.attack
        name = (
            f"line {attack.line}: {attack.kind} with {stolen(attack.stolen_keys)} "
            f"on {listed(finding.groups)} ({finding.column})"
        )
        yield name, attack.problem, [" ".join(filter(None, (finding.verdict, attack.rejection)))]
    for number, stage in enumerate(run.stages, start=1):
        # Only an expectation says which findings a scenario may have.
        yield f"stage {number}: {stage.name}", None, [*_findings(stage), *run.caveats]


def _findings(stage: StageResult) -> Iterator[str]:
    total = len(stage.vehicles)
    yield f"safe: {share(safe_count(stage), total)}, under {stage.signing}"
    for each in tallies(stage):
        where = f"{listed(each.vehicles.values())}; {listed(each.commonest_hardware)}"
        yield f"{each.kind}: {share(len(each.vehicles), total)} ({where})"
    yield from of_stage(stage)
