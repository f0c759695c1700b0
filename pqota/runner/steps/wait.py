"""Time passes, and each group polls at each multiple of its interval."""

from collections.abc import Sequence

from pqota.fleet.vehicles import Vehicle
from pqota.runner.context import Run


def take(run: Run, duration: int, vehicles: Sequence[Vehicle]) -> None:
    record, end = run.record, run.record.seconds + duration
    for vehicle in vehicles:
        vehicle.begin_wait()
    driven = [vehicle for vehicle in vehicles if not vehicle.is_parked]
    intervals = {vehicle.group.poll for vehicle in driven}
    while record.seconds < end:
        next_polls = [(record.seconds // interval + 1) * interval for interval in intervals]
        record.seconds = min([end, *next_polls])
        run.program.set_clock(record.seconds, renew=run.scenario.steps[run.index].renew)
        due = [vehicle for vehicle in driven if not record.seconds % vehicle.group.poll]
        for batch in run.campaigns.begin_round(due):
            run.poll(batch)
        run.campaigns.watch()
        run.simulation.consult_director()
