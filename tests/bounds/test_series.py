"""The series bound, against its sums term by term and against enumeration."""

import itertools
import math
from collections import Counter

import mpmath
import numpy as np
import pytest
from mpmath import mpf

from pacbound.bounds.holdout import Losses
from pacbound.bounds.series import series_lower, series_upper
from pacbound.errors import InputError
from pacbound.numerics.product_series import ProductSeries
from tests.bounds.enumeration import LOG_5_PERCENT, LOG_TINY, samples


def coefficients(scores):
    """U_k / k! for each k, from the elementary symmetric sums of the scores."""
    sums = [mpf(1)]
    for score in scores:
        sums = [left + score * right for left, right in zip([*sums, 0], [0, *sums], strict=True)]
    return [total / math.perm(len(scores), k) for k, total in enumerate(sums)]


def log_series(terms, t):
    return mpmath.log(mpmath.fsum(term * mpf(t) ** k for k, term in enumerate(terms)))


@mpmath.workdps(30)
def score_by_terms(groups, shares, delta):
    series = [coefficients(scores) for scores in groups]
    rows = sum(map(len, groups))
    best = 0
    for t in itertools.takewhile(lambda t: t < 4 * rows, (2 ** (i / 8) for i in range(99))):
        logs = (log_series(terms, t * share) for terms, share in zip(series, shares, strict=True))
        best = max(best, (mpmath.log(delta) + sum(logs)) / t)
    return best


@pytest.mark.parametrize(
    ("groups", "shares", "delta"),
    [
        ([[0] * 28 + [1] * 2, [0] * 4 + [1] * 5, [0] * 3], [0.8, 0.17, 0.03], 0.05),
        ([[0] * 20], [1], 0.05),
        ([[0.25], [0.125, 0.5, 0.5, 1], [], [0]], [0.25, 0.5, 0.25, 0], 0.5),
        ([np.random.default_rng(1).random(25).tolist(), [1] * 9], [0.5, 0.5], 1e-4),
    ],
)
def test_both_sides_are_just_outside_the_formula(groups, shares, delta):
    losses = [Losses.of_counts(Counter(one)) if one else Losses(0, 0.0) for one in groups]
    scores = [[1 - mpf(loss) for loss in group] for group in groups]
    upper = series_upper(losses, shares, math.log(delta))
    lower = series_lower(losses, shares, math.log(delta))
    assert 0 <= upper - (1 - score_by_terms(scores, shares, delta)) < 1e-10
    assert 0 <= score_by_terms(groups, shares, delta) - lower < 1e-10


@mpmath.workdps(50)
@pytest.mark.parametrize(
    ("size", "errors", "t"),
    [
        (1, 0, 1e-9),
        (60, 1, 59),
        (60, 0, 240),
        (400, 3, 420),
        (400, 390, 1500),
        (10**12, 10**11, 1),
        (10**12, 10**11, 200),
        (10**12, 10**12 - 40, 3e12),
    ],
)
def test_one_series_is_just_below_its_sum(size, errors, t):
    term = total = mpf(1)
    for k in range(min(size - errors, 500)):
        term *= mpf(t) * (size - errors - k) / ((size - k) * (k + 1))
        total += term
    counts = +Counter({0.0: errors, 1.0: size - errors})
    (found,) = ProductSeries([counts]).log_sums(np.array([float(t)]))
    assert 0 <= mpmath.log(total) - found < 1e-10 * t + 1e-12 * math.sqrt(size) + 1e-11


@pytest.mark.parametrize("log_delta", [LOG_5_PERCENT, LOG_TINY])
def test_vast_groups_approach_the_normal_limit(log_delta):
    groups = [Losses.of_errors(10**11, 10**12), Losses.of_counts({0.25: 10**12, 0.75: 10**12})]
    variance = 0.7**2 * 0.09 / 1e12 + 0.3**2 * 0.0625 / 2e12
    width = series_upper(groups, [0.7, 0.3], log_delta) - (0.7 * 0.1 + 0.3 * 0.5)
    assert width == pytest.approx(math.sqrt(-2 * log_delta * variance), rel=2e-3)


def test_extremes():
    assert 3e-12 < series_upper([Losses.of_errors(0, 10**12)], [1], LOG_5_PERCENT) < 1e-6
    assert series_upper([Losses.of_errors(9, 9)], [1], LOG_5_PERCENT) == 1
    assert series_upper([Losses.of_errors(0, 9)], [1], LOG_TINY) == 1
    assert series_upper([Losses(0, 0.0)], [1], LOG_5_PERCENT) == 1
    assert series_lower([Losses.of_errors(0, 9)], [1], LOG_5_PERCENT) == 0


def test_exact_coverage():
    first, second = {0: 0.5, 0.5: 0.1, 1: 0.4}, {0: 0.6, 1: 0.4}
    truth = 0.6 * 0.45 + 0.4 * 0.4
    missed = sum(
        chance * other_chance
        for one, chance in samples(first, 4)
        for other, other_chance in samples(second, 3)
        if series_upper([Losses.of_counts(one), Losses.of_counts(other)], [0.6, 0.4], -1.5) < truth
    )
    assert 0.01 < missed <= math.exp(-1.5)


@pytest.mark.parametrize("bound", [series_upper, series_lower])
@pytest.mark.parametrize(
    ("group", "shares", "cause"),
    [
        (Losses.of_errors(1, 9), [0.9], "sum to 1"),
        (Losses.of_errors(1, 9), [math.nan], "sum to 1"),
        (Losses.of_errors(1, 9), [0.5, 0.5], "one for each"),
        (Losses.of_errors(10, 9), [1], "count"),
        (Losses(9, 0.5), [1], "only the mean"),
        (Losses.of_counts({-0.5: 9}), [1], "scale the losses"),
    ],
)
def test_refusals(bound, group, shares, cause):
    with pytest.raises(InputError, match=cause):
        bound([group], shares, LOG_5_PERCENT)
