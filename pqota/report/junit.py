"""`junit.xml`: a suite for each run, and a case for each expectation and each attack."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from ota_core.io.text import printable
from pqota.report.grid import AttackCell, attack_grid
from pqota.report.words import listed, stolen
from pqota.results.models import Results, RunResult, summarise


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
                ElementTree.SubElement(case, "system-out").text = printable(output)
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
        element.set("errors", "0")
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _cases(run: RunResult, findings: Sequence[AttackCell]) -> Iterator[tuple[str, str | None, str]]:
    """Names leave the outcome out, so that a CI server can follow a case from run to run."""
    for each in run.expectations:
        yield f"line {each.line}: expect {each.text}", summarise(each.failures), ""
    for finding in findings:
        attack = finding.attack
        name = (
            f"line {attack.line}: {attack.kind} with {stolen(attack.stolen_keys)} "
            f"on {listed(finding.groups)} ({finding.column})"
        )
        yield name, attack.problem, " ".join(filter(None, (finding.verdict, attack.rejection)))
