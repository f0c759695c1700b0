"""The fast profile's speed targets, as ratios within one interleaved run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ota_core.crypto.falcon import Falcon
from ota_core.package.layout import DigestMode
from pqota.bench import cases
from pqota.bench.cases import Section
from pqota.bench.estimates import paired_ratio
from pqota.bench.results import BenchmarkRun, Measurement

_PREPARED_SPEED_UP, _COLD_SPEED_UP, _PACKAGE_OVERHEAD = 2.5, 1.0, 1.1


@dataclass(frozen=True)
class SpeedTarget:
    case: str
    algorithm: str
    ours_us: float
    against: str
    theirs_us: float
    ratio: float
    meaning: str  # of the ratio
    goal: float
    met: bool


def targets(run: BenchmarkRun) -> list[SpeedTarget]:
    return [*_speed_ups(run, "prepared"), *_speed_ups(run, "cold"), *_overheads(run)]


def _speed_ups(run: BenchmarkRun, case: str) -> Iterator[SpeedTarget]:
    goal = _PREPARED_SPEED_UP if case == "prepared" else _COLD_SPEED_UP
    for algorithm in cases.PEERS:
        if case == "cold" and isinstance(algorithm, Falcon):
            continue
        name = algorithm.name
        ours = run.time(Section.PEERS, name, case, "time")
        peers = {p: run.time(Section.PEERS, name, p.lower(), "time") for p in ("liboqs", "OpenSSL")}
        if ours and (fastest := _fastest(peers)):
            peer, theirs = fastest
            ratio = paired_ratio(theirs.values, ours.values).value
            yield SpeedTarget(
                f"{case.capitalize()} key", name, ours.median, peer, theirs.median,
                ratio, "speed", goal, ratio >= goal,
            )  # fmt: skip


def _overheads(run: BenchmarkRun) -> Iterator[SpeedTarget]:
    goal = _PACKAGE_OVERHEAD
    for path, title in (("check", "Package"), ("agent", "Package and image id")):
        for algorithm, mode in cases.PACKAGES:
            place = (Section.PACKAGES, algorithm.name, mode.value)
            ours = run.time(*place, path)
            fastest = _fastest({name: run.time(*place, name) for name in ("hash", "other-hash")})
            if ours and fastest:
                bare, theirs = "shake256" if mode is DigestMode.NONE else mode.value, fastest[1]
                ratio = paired_ratio(ours.values, theirs.values).value
                yield SpeedTarget(
                    f"{title}, {mode}", algorithm.name, ours.median, bare, theirs.median,
                    ratio, "time", goal, ratio <= goal,
                )  # fmt: skip


def _fastest(times: Mapping[str, Measurement | None]) -> tuple[str, Measurement] | None:
    known = [(name, time) for name, time in times.items() if time]
    return min(known, key=lambda entry: entry[1].median, default=None)
