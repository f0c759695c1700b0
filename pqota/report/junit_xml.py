"""JUnit's XML, as CI servers read it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from ota_core.io.text import printable

_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


@dataclass(frozen=True)
class JunitCase:
    name: str
    failure: str | None = None
    output: Sequence[str] = ()
    error: str | None = None  # it reached no verdict
    skipped: str | None = None


def junit_document(suites: Iterable[tuple[str, Iterable[JunitCase]]]) -> bytes:
    root = ElementTree.Element("testsuites", name="pqota")
    for title, cases in suites:
        suite = ElementTree.SubElement(root, "testsuite", name=printable(title))
        for case in cases:
            names = {"classname": printable(title), "name": printable(case.name)}
            element = ElementTree.SubElement(suite, "testcase", names)
            messages = {"failure": case.failure, "error": case.error, "skipped": case.skipped}
            for tag, message in messages.items():
                if message:
                    ElementTree.SubElement(element, tag, message=printable(message))
            if case.output:
                text = "\n".join(map(printable, case.output))
                ElementTree.SubElement(element, "system-out").text = text
    for element in (root, *root):
        for attribute, tag in _COUNTS.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"
