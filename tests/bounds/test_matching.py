"""The matching bound on AUC, against exact counts of matchings and against enumeration."""

import itertools
import math
from collections import Counter
from fractions import Fraction
from math import inf, nan

import mpmath
import numpy as np
import pytest

from pacbound.bounds import matching
from pacbound.bounds.matching import matching_lower, matching_upper
from pacbound.errors import InputError
from pacbound.numerics.placements import log_placements
from tests.bounds.enumeration import LOG_5_PERCENT, LOG_TINY, samples, wins


def matchings_by_size(positives, negatives):
    """For each k, the sum over all sets of k disjoint pairs of the product of their wins."""
    ways = Counter({frozenset(): Fraction(1)})
    for negative in negatives:
        for (taken, total), place in itertools.product(list(ways.items()), range(len(positives))):
            if place not in taken:
                ways[taken | {place}] += total * Fraction(wins(positives[place], negative))
    sizes = range(min(len(positives), len(negatives)) + 1)
    return [sum(total for taken, total in ways.items() if len(taken) == k) for k in sizes]


def least_p_value(positives, negatives, auc):
    rows, columns = sorted(map(len, (positives, negatives)))
    seen = matchings_by_size(positives, negatives)
    expected = [math.comb(rows, k) * math.perm(columns, k) * auc**k for k in range(rows + 1)]

    def with_dummies(by_size, dummies):
        return sum(total * math.perm(dummies, rows - k) for k, total in enumerate(by_size))

    choices = [0, *(math.ceil(columns * 2 ** (j / 2)) for j in range(-16, 33))]
    return 1 / max(with_dummies(seen, x) / with_dummies(expected, x) for x in choices)


@pytest.mark.parametrize(
    ("positives", "negatives", "delta"),
    [
        ([3, 4, 5, 5], [0, 1, 2, 2, 2], 0.05),
        ([1, 2, 2, 2, 3], [0, 0, 1, 2, 2, 2, 4], 0.05),
        ([0, 2, 2, 3, 5, 6], [0, 1, 2, 2], 0.3),
        ([1, 1, 1, 1], [1, 1, 1, 1], 0.5),
        ([nan, 3, 4, 5, 6], [0, 1, 2, 3.5, nan], 0.01),
    ],
)
def test_it_is_just_below_the_exact_root(positives, negatives, delta):
    bound = Fraction(matching_lower((positives, None), (negatives, None), math.log(delta)))
    worst = np.nan_to_num(positives, nan=-inf).tolist(), np.nan_to_num(negatives, nan=inf).tolist()
    assert least_p_value(*worst, bound) <= delta < least_p_value(*worst, bound + Fraction(1e-8))


def test_the_upper_bound_takes_missing_scores_at_their_best():
    bound = Fraction(matching_upper(([0, 1, nan, 2], None), ([1, 3, nan, 4, 5], None), -2))
    mirrored = [0, -1, -inf, -2], [-1, -3, inf, -4, -5]
    assert least_p_value(*mirrored, 1 - bound) <= math.exp(-2)
    assert least_p_value(*mirrored, 1 - bound + Fraction(1e-8)) > math.exp(-2)


@mpmath.workdps(40)
@pytest.mark.parametrize(
    ("rows", "marked", "plain", "factor"),
    [(1, 1, 0, 0.5), (900, 1000, 900, 0.5), (700, 800, 30, 0.9), (40, 10**12, 10**15, 1e-3)],
)
def test_a_wide_sum_needs_only_some_terms(rows, marked, plain, factor):
    first = max(0, rows - plain)
    term = math.comb(rows, first) * math.perm(marked, first) * math.perm(plain, rows - first)
    total = term = term * mpmath.mpf(factor) ** first
    for j in range(first, rows):
        term *= mpmath.mpf(factor) * (rows - j) * (marked - j) / ((j + 1) * (plain - rows + j + 1))
        total += term
    (found,) = log_placements(*np.array([[rows], [marked], [plain]], float), factor)
    assert abs(found - mpmath.log(total)) < 2e-15 * rows * math.log(marked + plain + 1)


def test_counts_equal_rows_written_out_and_a_short_search_finds_the_best(monkeypatch):
    random = np.random.default_rng(1)
    classes = [
        (random.normal(mean, 1, 200).round(2), random.integers(0, 4, 200)) for mean in (1, 0)
    ]
    written = [(scores.repeat(counts), None) for scores, counts in classes]
    expected = matching_lower(*written, LOG_5_PERCENT)
    assert matching_lower(*classes, LOG_5_PERCENT) == expected
    monkeypatch.setattr(matching, "_MOST_FOR_EVERY_RATIO", 0)
    monkeypatch.setattr(matching, "_BLOCK", 7)
    assert matching_lower(*classes, LOG_5_PERCENT) == pytest.approx(expected, abs=1e-9)


def test_vast_counts_and_a_tiny_delta():
    # Without a wrong pair the bound is delta^(1 / a).
    exact = math.exp(LOG_TINY / 10**12)
    assert 0 <= exact - matching_lower(([1], [10**12]), ([0], [10**12]), LOG_TINY) < 1e-9
    # Here the AUC is 3/4, and each class adds a variance of 1/16 over its size.
    bound = matching_lower(([1, 3], [10**12] * 2), ([0, 2], [10**12] * 2), LOG_TINY)
    assert 0.75 - bound == pytest.approx(math.sqrt(-2 * LOG_TINY / 16e12), rel=0.02)


def test_where_nothing_is_proved():
    assert matching_lower(([], None), ([1], None), LOG_5_PERCENT) == 0
    assert matching_lower(([0], [50]), ([1], [50]), LOG_5_PERCENT) == 0
    assert matching_upper(([1], [5]), ([1], [0]), LOG_5_PERCENT) == 1


def test_exact_coverage_with_ties_and_missing_scores():
    positives, negatives = {nan: 0.35, 1: 0.65}, {0: 0.7, 1: 0.3}
    truth = 0.65 * (0.7 + 0.3 / 2)

    def bound(*classes):
        return matching_lower(*((list(one), list(one.values())) for one in classes), -1)

    missed = sum(
        chance * other_chance
        for rows, chance in samples(positives, 3)
        for columns, other_chance in samples(negatives, 4)
        if bound(rows, columns) > truth
    )
    assert 0.05 < missed <= math.exp(-1)


@pytest.mark.parametrize(("scores", "cause"), [(([1, 2], [1]), "entry"), (([1], [-1]), "count")])
def test_refusals(scores, cause):
    with pytest.raises(InputError, match=cause):
        matching_lower(scores, ([0], None), LOG_5_PERCENT)
