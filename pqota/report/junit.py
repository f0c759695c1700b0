"""`junit.xml`: a suite for each run, and a case for each expectation and each attack."""

from xml.etree import ElementTree

from ota_core.fields import printable
from pqota.report.grid import verdict
from pqota.results import Results, RunResult, summarise


def render_junit(results: Results) -> bytes:
    root = ElementTree.Element("testsuites", name="pqota")
    for run in results.runs:
        suite = ElementTree.SubElement(root, "testsuite", name=printable(run.title))
        for name, failure in _cases(run):
            case = ElementTree.SubElement(suite, "testcase", classname=suite.attrib["name"])
            case.set("name", printable(name))
            if failure:
                ElementTree.SubElement(case, "failure", message=printable(failure))
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
        element.set("errors", "0")
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _cases(run: RunResult) -> list[tuple[str, str | None]]:
    expectations = [
        (f"line {expectation.line}: expect {expectation.text}", summarise(expectation.failures))
        for expectation in run.expectations
    ]
    attacks = [
        (f"line {attack.line}: {attack.kind} on {attack.client}: {verdict(attack)}", attack.problem)
        for attack in run.attacks
    ]
    return [*expectations, *attacks]
