"""A quantum computer arrives."""

from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle
from pqota.runner.context import Run


def take(run: Run, word: str, vehicles: Sequence[Vehicle]) -> None:
    run.quantum_has_arrived = True
    run.log("quantum")
