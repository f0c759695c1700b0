"""The verdict on an attack on a real vehicle, as words and as files."""

from collections.abc import Iterator
from pathlib import Path

from ota_core.io.files import draft_of
from pqota.report.junit_xml import JunitCase, junit_document
from pqota.results.models import Outcome
from pqota.results.stopped_attack import StoppedAttack

VERDICT_FILES = ("attack.json", "junit.xml")


def verdict_lines(attack: StoppedAttack) -> Iterator[str]:
    yield f"Verdict: {attack.outcome or 'none'}, since {attack.reason}."
    if attack.detail:
        yield f"  {attack.detail}"
    for heading, points in (
        ("It rests on:", attack.rests_on),
        ("Not tried, or assumed:", attack.caveats),
    ):
        if points:
            yield heading
            yield from (f"  - {each}" for each in points)


def write_verdict(attack: StoppedAttack, folder: Path) -> None:
    case = JunitCase(
        f"{attack.kind or 'no attack'} on {attack.vehicle}",
        failure=attack.reason if attack.outcome is Outcome.SUCCEEDED else None,
        error=None if attack.outcome else attack.reason,
        output=list(verdict_lines(attack)),
    )
    json_file, junit_file = (folder / name for name in VERDICT_FILES)
    folder.mkdir(parents=True, exist_ok=True)
    with draft_of(json_file) as json_draft, draft_of(junit_file) as junit_draft:
        json_draft.write_bytes(attack.model_dump_json(indent=2).encode() + b"\n")
        junit_draft.write_bytes(junit_document([(attack.program, [case])]))
