"""Times the scenario `large-campaign` at several sizes, and watches memory. Linux only.

.venv/bin/python scripts/bench_fleet.py 1000 10000
"""

import argparse
import os
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

import psutil

from pqota.invoking.scenarios import run_and_report
from pqota.scenario.loading import bundled_text, load
from pqota.stack.regions import Sharding

_MIB = 1024**2


@dataclass
class Figures:
    vehicles: int
    enrolment_seconds: float
    campaign_seconds: float
    round_seconds: list[float]
    report_seconds: float
    report_bytes: int
    peak: Counter[str]  # resident bytes, when their sum peaked
    cpu_seconds: Counter[str]  # in the campaign


class Watcher:
    """This process and the services that it starts."""

    def __init__(self) -> None:
        self.peak: Counter[str] = Counter()
        self._used: dict[int, tuple[str, float]] = {}  # kept, since some end with the run
        self._lock = threading.Lock()

    def sample(self) -> Counter[str]:
        """Return each service's CPU seconds so far."""
        resident: Counter[str] = Counter()
        with self._lock:
            for process in (psutil.Process(), *psutil.Process().children()):
                with suppress(psutil.Error, IndexError):  # it is starting or ending
                    name = "runner" if process.pid == os.getpid() else process.cmdline()[-1]
                    self._used[process.pid] = name, sum(process.cpu_times()[:2])
                    resident[name] += process.memory_info().rss
            self.peak = max(self.peak, resident, key=Counter.total)
            return sum((Counter({name: used}) for name, used in self._used.values()), Counter())

    def keep_sampling(self) -> None:
        while True:
            self.sample()
            time.sleep(0.5)


def measure(vehicles: int, scenario_file: Path, out: Path, workers: int | None) -> Figures:
    watcher, started, marks = Watcher(), time.monotonic(), {}
    threading.Thread(target=watcher.keep_sampling, daemon=True).start()

    def watch(progress: str) -> None:
        if progress in ("signing brake-2", "finished") or re.fullmatch(
            "after .*: polling", progress
        ):
            marks[progress] = time.monotonic(), watcher.sample()

    scenario = load(str(scenario_file)).overridden(None, vehicles)
    if not run_and_report([scenario], out, Sharding(workers, None, os.environ), watch):
        raise RuntimeError("the campaign failed, so its time means nothing")
    (began, cpu_before), (ended, cpu_after) = marks["signing brake-2"], marks["finished"]
    _, *rounds = (when for when, _ in marks.values())
    return Figures(
        vehicles=vehicles,
        enrolment_seconds=began - started,
        campaign_seconds=ended - began,
        round_seconds=[end - start for start, end in pairwise(rounds)],
        report_seconds=time.monotonic() - ended,
        report_bytes=(out / "report.html").stat().st_size,
        peak=watcher.peak,
        cpu_seconds=cpu_after - cpu_before,
    )


def describe(figures: Figures, smallest: Figures) -> Iterator[str]:
    ratio = figures.campaign_seconds / smallest.campaign_seconds
    yield (
        f"{figures.vehicles:,} vehicles: campaign {figures.campaign_seconds:.0f} s "
        f"({ratio:.1f}x that of {smallest.vehicles:,}), peak {figures.peak.total() // _MIB:,} MiB"
    )
    yield (
        f"  not timed: enrolment and first check-in {figures.enrolment_seconds:.0f} s; "
        f"outputs {figures.report_seconds:.0f} s, report.html {figures.report_bytes // 1024:,} KiB"
    )
    yield f"  rounds of polls: {', '.join(f'{each:.0f} s' for each in figures.round_seconds)}"
    for name, seconds in figures.cpu_seconds.most_common():
        each = 1000 * seconds / figures.vehicles
        yield f"  {name:<26}{each:6.1f} ms of CPU a vehicle {figures.peak[name] // _MIB:6,} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vehicles", type=int, nargs="+")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, help="keep the last size's report here")
    parser.add_argument("--one-wave", action="store_true", help="so each vehicle polls only once")
    options = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as folder:
        text = bundled_text("large-campaign").decode()
        if options.one_wave:
            text = text.replace("[1%, 10%, 50%, 100%]", "[100%]").replace("4 days", "1 day")
        (scenario := Path(folder, "campaign.yaml")).write_text(text)
        for size in sorted(options.vehicles):
            with get_context("spawn").Pool(1) as fresh:  # so that no size inherits another's heap
                out = options.out or Path(folder)
                results.append(fresh.apply(measure, (size, scenario, out, options.workers)))
    for figures in results:
        sys.stdout.writelines(f"{line}\n" for line in describe(figures, results[0]))


if __name__ == "__main__":
    main()
