"""The Director stops believing identities that are classical alone."""

from collections.abc import Sequence

from cloud_repo.api import Revocation
from pqota.fleet.vehicles import Vehicle
from pqota.runner.context import Run


def take(run: Run, family: str, vehicles: Sequence[Vehicle]) -> None:
    order = Revocation(strand=True)
    report = run.program.repository.revoke_classical_identities(run.program.id, order)
    run.log("revoke", ecus=[each.ecu for each in report.would_strand])
