"""Replace keys."""

from collections.abc import Sequence

from oem_signer.api import Rotation
from pqota.fleet.vehicles import Vehicle
from pqota.results.models import RotationResult, StrandedEcu
from pqota.runner.context import Run
from pqota.scenario.model.key_sets import IDENTITY, roles_named
from pqota.scenario.model.steps import RotationSpec


def take(run: Run, spec: RotationSpec, vehicles: Sequence[Vehicle]) -> None:
    rotation = Rotation(
        roles=roles_named(spec.keys),
        suite=spec.to,
        identities=IDENTITY in spec.keys,
        dry_run=spec.dry_run,
        strand=spec.strand,
    )
    publish_rotation(run, rotation, spec.keys)


def publish_rotation(run: Run, rotation: Rotation, keys: Sequence[str]) -> None:
    run.progress("rotating keys")
    report = run.program.rotate(rotation)
    result = RotationResult(
        line=run.line,
        seconds=run.record.seconds,
        keys=list(keys),
        to=rotation.suite,
        published=report.published,
        would_strand=[StrandedEcu(**dict(each)) for each in report.would_strand],
    )
    run.record.rotations.append(result)
    run.log("rotate", **result.model_dump(exclude={"line", "seconds"}))
    if not report.published and not rotation.dry_run:
        failures = [f"it would strand {each.ecu}: {each.reason}" for each in result.would_strand]
        run.fail("the rotation strands nobody, or has 'strand: true'", failures)
