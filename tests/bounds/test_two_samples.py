"""The sum of two independent means, against scipy and against enumeration."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import beta, binom, gamma

import pacbound
from pacbound.bounds.holdout import Losses
from pacbound.bounds.two_samples import sum_upper


def by_scipy(first, second, delta):
    a, b = first[1] ** -0.5, second[1] ** -0.5

    def tail(c):
        if a == b:
            return gamma.sf(c / a, 2)
        return (a * math.exp(-c / a) - b * math.exp(-c / b)) / (a - b)

    def upper(k, n, level):
        return beta.isf(level, k + 1, n - k) if k < n else np.ones_like(level)

    c, x = brentq(lambda c: tail(c) - delta, 0, 100, xtol=1e-14), np.linspace(0, 1, 4001)
    return np.max(upper(*first, np.exp(-x * c / a)) + upper(*second, np.exp(-(1 - x) * c / b)))


def ours(first, second, delta):
    return sum_upper(Losses.of_errors(*first), Losses.of_errors(*second), math.log(delta))


@pytest.mark.parametrize(
    ("first", "second", "delta"),
    [
        ((60, 2000), (1950, 2000), 0.05),
        ((0, 10), (0, 10), 0.05),
        ((0, 5), (400, 1000), 0.3),
        ((7, 7), (3, 90), 0.05),
        ((1, 30), (29, 31), 1e-6),
    ],
)
def test_it_is_just_above_the_formula(first, second, delta):
    assert 0 <= ours(first, second, delta) - by_scipy(first, second, delta) < 1e-6


def test_exact_coverage():
    n, m, delta = 6, 11, 0.1
    bounds = np.array([[ours((i, n), (j, m), delta) for j in range(m + 1)] for i in range(n + 1)])
    misses = [
        binom.pmf(range(n + 1), n, p) @ (bounds < p + q) @ binom.pmf(range(m + 1), m, q)
        for p, q in itertools.product(np.linspace(0, 1, 41), repeat=2)
    ]
    assert delta / 4 < max(misses) <= delta


@pytest.mark.parametrize("seed", range(4))
def test_a_gap_skips_no_pair_that_matters(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(5, 300, 5)
    counts = list(zip(rng.binomial(sizes, rng.random(5)).tolist(), sizes.tolist(), strict=True))
    record = pacbound.validate(
        loss=np.concatenate([np.arange(n) < k for k, n in counts]) * 1,
        gap=np.repeat(range(5), sizes),
    )
    pairs = [(one, (n - k, n)) for one, (k, n) in itertools.permutations(counts, 2)]
    assert record.at_most == pytest.approx(max(ours(*pair, 0.05) for pair in pairs) - 1)
    lower = max(0, 1 - min(ours(*pair, 0.05 / 20) for pair in pairs))
    assert record.at_least == pytest.approx(lower)
