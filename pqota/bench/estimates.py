"""Estimates from samples, each with its 95% confidence interval."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Estimate(NamedTuple):
    value: float
    least: float
    most: float


def margin_of_mean(values: Sequence[float]) -> float:
    """Half the width of the interval."""
    if len(values) == 1:
        return 0
    return _student_t(len(values) - 1) * statistics.stdev(values) / math.sqrt(len(values))


def _student_t(freedom: int) -> float:
    """The 97.5th percentile, within 0.01%: Abramowitz and Stegun's series 26.7.5."""
    if freedom < 6:
        return (12.7062, 4.3027, 3.1824, 2.7764, 2.5706)[freedom - 1]
    terms = (1.959964, 2.372271, 2.822499, 2.555850, 1.589534)
    return sum(term / math.pow(freedom, power) for power, term in enumerate(terms))


def median_of(values: Iterable[float]) -> Estimate:
    """Of positive values. The sign test gives the interval, which five or fewer cannot bound."""
    ordered = sorted(values)
    size = len(ordered)
    # The most values that can lie below the true median in no more than 1 run of 40.
    below, ways, tail = -1, 1, 1
    while 40 * tail <= 2**size:
        below += 1
        ways = ways * (size - below) // (below + 1)
        tail += ways
    bounds = (ordered[below], ordered[-1 - below]) if below >= 0 else (0, math.inf)
    return Estimate(statistics.median(ordered), *bounds)


def paired_ratio(top: Sequence[float], bottom: Sequence[float]) -> Estimate:
    """Taken within each repetition, so that a change in the machine's speed cancels out."""
    return median_of(a / b for a, b in zip(top, bottom, strict=True))
