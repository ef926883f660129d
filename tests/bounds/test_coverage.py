"""Exact failure probabilities, by enumerating every outcome of a small sample."""

import math

import numpy as np
import pytest
from scipy.stats import binom, multinomial

import pacbound

DELTA = 0.1


def worst_failure(bounds, n, is_upper=True):
    """The chance of a wrong bound is largest for a true risk just past one of the bounds."""
    bounds = np.array(bounds)
    risks = np.concatenate([bounds + (1e-9 if is_upper else -1e-9), np.linspace(0, 1, 101)])
    return max(
        binom.pmf(np.arange(n + 1), n, risk)[bounds < risk if is_upper else bounds > risk].sum()
        for risk in risks[(risks >= 0) & (risks <= 1)]
    )


@pytest.mark.parametrize("n", [1, 7, 40])
@pytest.mark.parametrize("method", ["binomial", "kl", "hoeffding"])
def test_holdout_bounds(method, n):
    results = [
        pacbound.validate(errors=k, samples=n, delta=DELTA, method=method) for k in range(n + 1)
    ]
    upper = worst_failure([result.bound for result in results], n)
    lower = worst_failure([result.lower_bound for result in results], n, is_upper=False)
    assert max(upper, lower) <= DELTA
    if method == "binomial":
        assert min(upper, lower) > 0.9999 * DELTA


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (pacbound.mcallester, {"kl": 0}),
        (pacbound.seeger, {"kl": 0}),
        (pacbound.seeger, {"kl": 0, "constant": "exact"}),
        (pacbound.catoni, {"kl": 0, "lambda_": 20}),
        (pacbound.catoni, {"kl": 0, "grid_ratio": 1.2}),
        (pacbound.renyi, {"divergence": 0}),
    ],
)
def test_pac_bayes_bounds_on_one_hypothesis(command, options):
    bounds = [command(errors=k, samples=30, delta=DELTA, **options).bound for k in range(31)]
    assert worst_failure(bounds, 30) <= DELTA


def worst_failure_of_three_values(values, bound_of, n):
    outcomes = [(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)]
    bounds = np.array([bound_of(outcome) for outcome in outcomes])
    grid = [(a / 40, b / 40, (40 - a - b) / 40) for a in range(41) for b in range(41 - a)]
    return max(
        math.fsum(multinomial.pmf(outcomes, n, chances)[bounds < np.dot(chances, values)])
        for chances in grid
    )


@pytest.mark.parametrize("n", [3, 12])
def test_paired_bound(n):
    def bound_of(outcome):
        return pacbound.compare(worse=outcome[0], better=outcome[1], samples=n, delta=DELTA).bound

    assert 0.8 * DELTA < worst_failure_of_three_values([1, -1, 0], bound_of, n) <= DELTA


@pytest.mark.parametrize("middle", [0.2, 0.5, 0.9])
def test_three_valued_scores(middle):
    values = [0, middle, 1]

    def bound_of(outcome):
        return pacbound.validate(loss=np.repeat(values, outcome), delta=DELTA).bound

    assert 0.8 * DELTA < worst_failure_of_three_values(values, bound_of, 10) <= DELTA
