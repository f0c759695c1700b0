import math
import random

import pytest

from pqota.bench.estimates import margin_of_mean, median_of, paired_ratio


@pytest.mark.parametrize(
    ("freedom", "tabulated"), [(1, 12.706), (5, 2.571), (6, 2.447), (29, 2.045), (499, 1.965)]
)
def test_the_mean_has_students_interval(freedom, tabulated):
    values = [1.0] + freedom * [0.0]  # whose standard error is 1 / n
    assert margin_of_mean(values) * len(values) == pytest.approx(tabulated, abs=0.0006)


@pytest.mark.parametrize(
    ("size", "ranks"), [(6, (1, 6)), (10, (2, 9)), (30, (10, 21)), (100, (40, 61))]
)
def test_the_median_has_the_sign_tests_interval(size, ranks):
    assert median_of(range(size, 0, -1)) == ((size + 1) / 2, *ranks)


def test_five_values_bound_nothing():
    assert median_of([1, 2, 3, 4, 5]) == (3, 0, math.inf)


def test_a_ratio_ignores_the_speed_of_the_moment():
    speeds = [random.Random(seed).uniform(1, 10) for seed in range(30)]
    assert paired_ratio([3 * speed for speed in speeds], speeds) == pytest.approx((3, 3, 3))
