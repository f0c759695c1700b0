"""Publish images, and direct each to the ECUs of its hardware."""

from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle, groups, ids
from pqota.runner.context import Run


def take(run: Run, images: Sequence[str], vehicles: Sequence[Vehicle]) -> None:
    if not run.try_to_publish(images):
        return
    for name in images:
        run.log("release", image=name, groups=groups(vehicles))
    run.program.assign(images, ids(vehicles))
    run.note_release(images, vehicles)
