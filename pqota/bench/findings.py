"""Whether each paper's finding holds in a run. Each has a rule, and the data decide."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from pqota.bench import cases, published
from pqota.bench.cases import IMAGE_BYTES, PAPER, SCHEMES, Section
from pqota.bench.estimates import Estimate, median_of, paired_ratio
from pqota.bench.results import BenchmarkRun, Measurement
from pqota.scenario.model.links import LINKS

_T = TypeVar("_T")
_FALCON, _DILITHIUM = SCHEMES["Falcon"], SCHEMES["Dilithium"]
_PQ = (*_FALCON.values(), *_DILITHIUM.values())


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    OPEN = "too close to call"


@dataclass(frozen=True)
class PaperFinding:
    paper: str
    claim: str
    rule: str
    verdict: Verdict
    evidence: str


class _NotMeasuredError(Exception):
    pass


_Judged = tuple[Verdict, str]
_RULES: list[tuple[published.Paper, str, str, Callable[[BenchmarkRun], _Judged]]] = []


def findings(run: BenchmarkRun) -> list[PaperFinding]:
    """Those that the run has the figures for."""
    found = []
    for paper, claim, rule, judge in _RULES:
        try:
            found.append(PaperFinding(paper.name, claim, rule, *judge(run)))
        except _NotMeasuredError:
            continue
    return found


def _finding(
    paper: published.Paper, claim: str, rule: str
) -> Callable[[Callable[[BenchmarkRun], _Judged]], None]:
    return lambda judge: _RULES.append((paper, claim, rule, judge))


def _needed(figure: _T | None) -> _T:
    if figure is None:
        raise _NotMeasuredError
    return figure


def _ratio(top: Measurement, bottom: Measurement) -> Estimate:
    return paired_ratio(top.values, bottom.values)


def _all_within(ratios: Sequence[Estimate], low: float = 0, high: float = float("inf")) -> Verdict:
    if any(ratio.most < low or ratio.least > high for ratio in ratios):
        return Verdict.FAILS
    if all(low < ratio.least and ratio.most <= high for ratio in ratios):
        return Verdict.HOLDS
    return Verdict.OPEN


def _span(ratios: Iterable[Estimate], form: str = ".2f") -> str:
    values = [ratio.value for ratio in ratios]
    return " to ".join(dict.fromkeys(format(end, form) for end in (min(values), max(values))))


def _experiment(run: BenchmarkRun, name: str, size: str, part: str = "total") -> Measurement:
    return _needed(run.experiment(name, size, PAPER, part))


def _exchange(run: BenchmarkRun, name: str) -> Measurement:
    return _needed(run.time(Section.EXCHANGE, name, "kem", "total"))


def _pq_over_classical(run: BenchmarkRun, size: str) -> list[Estimate]:
    return [
        _ratio(_experiment(run, pq[256], size), _experiment(run, SCHEMES[classical][256], size))
        for pq in (_FALCON, _DILITHIUM)
        for classical in ("RSA", "ECDSA")
    ]


@_finding(
    published.LA_MANNA,
    "Falcon verifies a package faster than Dilithium",
    "It takes less time in all six experiments that have both.",
)
def _falcon_is_faster(run: BenchmarkRun) -> _Judged:
    total, signature = (
        [
            _ratio(*(_experiment(run, names[level], size, part) for names in (_FALCON, _DILITHIUM)))
            for level in _FALCON
            for size in IMAGE_BYTES
        ]
        for part in ("total", "signature")
    )
    evidence = f"{_span(total)} of Dilithium's time; {_span(signature)} without the hashing"
    return _all_within(total, high=1), evidence


@_finding(
    published.LA_MANNA,
    "Falcon's signatures are far smaller than Dilithium's",
    "They are under half the size at both levels.",
)
def _falcon_is_smaller(run: BenchmarkRun) -> _Judged:
    def size(name: str) -> float:
        return _needed(run.size(Section.SIZES, name, "S", "signature"))

    ratios = [Estimate(*3 * [size(_FALCON[level]) / size(_DILITHIUM[level])]) for level in _FALCON]
    return _all_within(ratios, high=0.5), f"{_span(ratios)} of the size"


@_finding(
    published.LA_MANNA,
    "Software SHAKE dominates post-quantum verification",
    "Hashing takes over half the time in every post-quantum experiment.",
)
def _shake_dominates(run: BenchmarkRun) -> _Judged:
    shares = [
        _ratio(_experiment(run, name, size, "hashing"), _experiment(run, name, size))
        for name in _PQ
        for size in IMAGE_BYTES
    ]
    return _all_within(shares, low=0.5), f"{_span(shares, '.1%')} of the time"


@_finding(
    published.LA_MANNA,
    "The security level barely changes post-quantum time",
    "256 bits take within 10% of the time of 128, at every size.",
)
def _level_is_immaterial(run: BenchmarkRun) -> _Judged:
    ratios = [
        _ratio(_experiment(run, names[256], size), _experiment(run, names[128], size))
        for names in (_FALCON, _DILITHIUM)
        for size in IMAGE_BYTES
    ]
    return _all_within(ratios, 0.9, 1.1), f"256 bits take {_span(ratios)} times as long as 128"


@_finding(
    published.LA_MANNA,
    "Post-quantum and classical are comparable on a small update",
    "In S-256, it takes at most twice as long.",
)
def _comparable_when_small(run: BenchmarkRun) -> _Judged:
    ratios = _pq_over_classical(run, "S")
    return _all_within(ratios, high=2), f"{_span(ratios)} times the classical time"


@_finding(
    published.LA_MANNA,
    "Post-quantum falls well behind on a large update",
    "In L-256, it takes over twice as long.",
)
def _behind_when_large(run: BenchmarkRun) -> _Judged:
    ratios = _pq_over_classical(run, "L")
    return _all_within(ratios, low=2), f"{_span(ratios)} times the classical time"


@_finding(
    published.S32G,
    "Dilithium2's cost is negligible in an update",
    "On either profile, it is under 1% of the modelled download of 1.1 MiB over LTE.",
)
def _negligible(run: BenchmarkRun) -> _Judged:
    download_us = 1e6 * LINKS["lte"].seconds(1, IMAGE_BYTES["S"], 0)
    times = (run.time(Section.PEERS, "dilithium2", case, "time") for case in ("cold", "compact"))
    shares = [median_of(us / download_us for us in _needed(time).values) for time in times]
    return _all_within(shares, high=0.01), f"{_span(shares, '.3%')} of the download"


@_finding(
    published.BOS,
    "Checking a reference proof makes a boot cheaper than an install",
    "For a 128 KB image, the boot takes less time under all three algorithms.",
)
def _boot_is_cheaper(run: BenchmarkRun) -> _Judged:
    def time(name: str, step: str) -> Measurement:
        return _needed(run.time(Section.BOOT, name, "128KB", step))

    ratios = [_ratio(time(each.name, "boot"), time(each.name, "install")) for each in cases.BOOT]
    return _all_within(ratios, high=1), f"{_span(ratios)} of the install's time"


@_finding(
    published.FRITZMANN,
    "NewHope appears faster than ECDH",
    "A whole 1024-CPA exchange takes less time than one with P-256 and one with X25519.",
)
def _newhope_beats_ecdh(run: BenchmarkRun) -> _Judged:
    ours = _exchange(run, "newhope-1024-cpa")
    p256, x25519 = (_ratio(ours, _exchange(run, name)) for name in ("p-256", "x25519"))
    evidence = f"{p256.value:.2f} times P-256's time, and {x25519.value:.2f} times X25519's"
    return _all_within([p256, x25519], high=1), evidence


@_finding(
    published.SWITZLER,
    "NewHope is comparable to ECDH",
    "A whole 512-CPA exchange takes at most twice as long as one with X25519.",
)
def _newhope_is_comparable(run: BenchmarkRun) -> _Judged:
    ratio = _ratio(_exchange(run, "newhope-512-cpa"), _exchange(run, "x25519"))
    return _all_within([ratio], high=2), f"{ratio.value:.2f} times X25519's time"


@_finding(
    published.SWITZLER,
    "NewHope's CCA variants take longer than its CPA ones",
    "They do at both sizes.",
)
def _cca_is_slower(run: BenchmarkRun) -> _Judged:
    ratios = [
        _ratio(_exchange(run, f"newhope-{n}-cca"), _exchange(run, f"newhope-{n}-cpa"))
        for n in (512, 1024)
    ]
    return _all_within(ratios, low=1), f"{_span(ratios)} times as long"
