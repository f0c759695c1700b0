"""Checking the signer's records, the database and the blob store against each other."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from cloud_repo.api import Holdings, StoredPackage
from oem_signer.api import RecordStatement
from ota_core.errors import Rejected, suggest
from ota_core.uptane.layout import Repository
from ota_core.uptane.targets import require_match
from ota_service.messages.errors import NotFound
from pqota.operator.tasks import Operator


@dataclass(frozen=True)
class ProgramCheck:
    program: str
    packages: int
    faults: list[str]


def disagreements(
    record: RecordStatement | None,
    held: Holdings | None,
    is_whole: Callable[[StoredPackage], bool],
) -> Iterator[str]:
    """For one program. None stands for a store that does not know it."""
    yield from record.faults if record else ["the signer's record, with its keys, is missing"]
    yield from held.faults if held else ["the signer has it, and the database does not"]
    if record and held and (signed := record.publication) and (pushed := held.publication):
        chains = (name for name in Repository if signed.roots[name] != pushed.roots[name])
        differing = [f"{name.title()} Roots" for name in chains]
        differing += ["Image Targets"] * (signed.image_targets != pushed.image_targets)
        if differing:
            yield (
                f"the signer and the database differ in {' and '.join(differing)}; run `pqota "
                "program renew` after a failed command, or `pqota backup recover` after a restore"
            )
    spoilt = {each.image for each in (held.packages if held else ()) if not is_whole(each)}
    for image in sorted(spoilt):
        yield f"the package of {image} is lost or damaged; publish it again, or withdraw it"


def check(operator: Operator, only: str | None) -> Iterator[ProgramCheck]:
    """It reads every listed package, and changes nothing."""
    programs = {*operator.signer.list_programs().programs, *(p.id for p in operator.programs())}
    if only is not None and only not in programs:
        raise NotFound(f"there is no program {only!r}; {suggest(only, sorted(programs))}")
    for program in sorted(programs) if only is None else [only]:
        whole: set[str] = set()
        first = _check(operator, program, whole)
        # A publication that was under way would look like a fault, but not twice.
        yield _check(operator, program, whole) if first.faults else first


def _check(operator: Operator, program: str, whole: set[str]) -> ProgramCheck:
    def is_whole(package: StoredPackage) -> bool:
        if package.sha256 not in whole:
            with suppress(NotFound, Rejected):
                stored = operator.repository.stored_package(program, package.sha256)
                require_match(stored, package.length, {"sha256": package.sha256})
                whole.add(package.sha256)
        return package.sha256 in whole

    record = held = None
    with suppress(NotFound):
        record = operator.signer.statement(program)
    with suppress(NotFound):
        held = operator.repository.holdings(program)
    faults = list(disagreements(record, held, is_whole))
    return ProgramCheck(program, len(held.packages) if held else 0, faults)
