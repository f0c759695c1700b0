"""Find out what a quantum attacker could do now, and who is stranded."""

from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle
from pqota.results.stages import StageResult
from pqota.runner import probes
from pqota.runner.context import Run


def take(run: Run, name: str, vehicles: Sequence[Vehicle]) -> None:
    release = 1 + max((image.release for image in run.firmware.images.values()), default=0)
    stage = StageResult(
        name=name,
        seconds=run.record.seconds,
        signing=run.signing,
        quantum_attacker=run.quantum_has_arrived,
        vehicles=probes.standings(run.simulation, release),
    )
    run.record.stages.append(stage)
    run.log("stage", name=name)
