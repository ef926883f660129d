"""The gain in AUC, against scaling of the whole matrix and against enumeration."""

import math
from math import nan

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp

from pacbound.bounds import paired_auc
from pacbound.bounds.paired_auc import auc_gain, auc_gain_lower
from pacbound.bounds.paired_values import PairedValues
from pacbound.errors import InputError
from tests.bounds.enumeration import LOG_5_PERCENT, LOG_TINY, samples, wins


def drawn(seed, size, mean, digits):
    """Scores of which a few are missing. With few digits, many tie."""
    random = np.random.default_rng(seed)
    shared = random.normal(mean, 1, size)
    new, old = (shared + random.normal(shift, 0.5, size) for shift in (mean, 0))
    new[0] = old[1] = nan
    return PairedValues(new.round(digits), old.round(digits))


def differences(positives, negatives):
    def orders(positive, negative, if_missing):
        is_missing = np.isnan(positive[:, None] + negative)
        return np.where(is_missing, if_missing, wins(positive[:, None], negative))

    return orders(positives.new, negatives.new, 0), orders(positives.old, negatives.old, 1)


def stakes(rows, log_delta):
    width = math.sqrt(-2 * log_delta / rows)
    return np.minimum(0.99, width / np.array([0.03, 0.06, 0.12, 0.24]))


def root(log_wealths, rows, log_delta):
    def excess(gain):
        logs = log_wealths - rows * np.log1p(stakes(rows, log_delta) * gain)
        return logsumexp(logs) - math.log(4) + log_delta

    return brentq(excess, -1, 1, xtol=1e-15)


def by_the_whole_matrix(matrix, log_delta):
    if matrix.shape[0] > matrix.shape[1]:
        matrix = matrix.T
    rows, columns = matrix.shape
    log_wealths = []
    for stake in stakes(rows, log_delta):
        square = np.vstack([1 + stake * matrix, np.ones((columns - rows, columns))])
        scales = np.ones(columns)
        for _ in range(100):
            scales = 1 / (square.T @ (1 / (square @ scales)))
        log_wealths.append(np.log(square @ scales / columns).sum() - np.log(scales).sum())
    return root(np.array(log_wealths), rows, log_delta)


@pytest.mark.parametrize(
    ("sizes", "digits", "delta"),
    [((40, 40), 0, 0.05), ((12, 70), 9, 0.05), ((70, 12), 1, 1e-4), ((150, 200), 1, 0.5)],
)
def test_it_is_just_below_the_formula(sizes, digits, delta):
    positives, negatives = drawn(1, sizes[0], 1, digits), drawn(2, sizes[1], 0, digits)
    matrix = np.subtract(*differences(positives, negatives))
    exact = by_the_whole_matrix(matrix, math.log(delta))
    assert 0 <= exact - auc_gain_lower(positives, negatives, math.log(delta)) < 1e-7
    assert auc_gain(positives, negatives) == pytest.approx(matrix.mean())


@pytest.mark.parametrize("steps", [1, 2, 4])
def test_stopping_early_is_safe(steps, monkeypatch):
    positives, negatives = drawn(1, 40, 1, 0), drawn(2, 40, 0, 0)
    exact = by_the_whole_matrix(np.subtract(*differences(positives, negatives)), LOG_5_PERCENT)
    monkeypatch.setattr(paired_auc, "_MOST_STEPS", steps)
    assert auc_gain_lower(positives, negatives, LOG_5_PERCENT) < exact


def test_counts_equal_rows_written_out():
    # The class with more rows has fewer examples.
    positives = drawn(3, 30, 1, 1)._replace(counts=np.arange(30) % 3)
    negatives = drawn(4, 10, 0, 1)._replace(counts=np.arange(10) + 1)
    written = [
        PairedValues(one.new.repeat(one.counts), one.old.repeat(one.counts))
        for one in (positives, negatives)
    ]
    expected = by_the_whole_matrix(np.subtract(*differences(*written)), LOG_5_PERCENT)
    assert 0 <= expected - auc_gain_lower(positives, negatives, LOG_5_PERCENT) < 1e-7


def test_a_vast_class_acts_as_its_population():
    # Its examples are then never used up, so each row's bet pays its mean.
    positives, negatives = drawn(5, 30, 1, 1), drawn(6, 20, 0, 1)
    means = np.subtract(*differences(positives, negatives)).mean(axis=1)
    log_wealths = np.log1p(np.outer(stakes(30, LOG_5_PERCENT), means)).sum(axis=1)
    bound = auc_gain_lower(positives, negatives._replace(counts=[10**12] * 20), LOG_5_PERCENT)
    assert 0 <= root(log_wealths, 30, LOG_5_PERCENT) - bound < 1e-7


@pytest.mark.parametrize("log_delta", [LOG_5_PERCENT, LOG_TINY])
def test_equal_scores_in_vast_numbers(log_delta):
    alike = PairedValues([1.0], [1.0], [10**12])
    exact = root(np.zeros(4), 10**12, log_delta)
    assert 0 <= exact - auc_gain_lower(alike, alike, log_delta) < 1e-9


def test_where_nothing_is_proved():
    some = drawn(1, 5, 1, 1)
    for empty in (PairedValues([], []), PairedValues([1], [2], [0])):
        assert auc_gain_lower(some, empty, LOG_5_PERCENT) == -1
        assert auc_gain(empty, some) is None
    assert auc_gain_lower(some, some, LOG_TINY) == -1


def test_exact_coverage_with_ties_and_missing_scores():
    positives = {(2, 0): 0.6, (1, 1): 0.1, (nan, 2): 0.3}
    negatives = {(0, 1): 0.8, (1, nan): 0.2}

    def values(counts):
        return PairedValues(*np.array(list(counts), float).T, list(counts.values()))

    matrix = np.subtract(*differences(values(positives), values(negatives)))
    truth = np.array(list(positives.values())) @ matrix @ np.array(list(negatives.values()))
    missed = sum(
        chance * other_chance
        for rows, chance in samples(positives, 4)
        for columns, other_chance in samples(negatives, 5)
        if auc_gain_lower(values(rows), values(columns), math.log(0.3)) > truth
    )
    assert 0.02 < missed <= 0.3


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (PairedValues([1, 2], [1]), "one entry for each row"),
        (PairedValues([1], [1], [-1]), "count"),
        (PairedValues([1], [1], [1.5]), "count"),
        (PairedValues([1], [1], [10**16]), "count"),
    ],
)
def test_refusals(values, cause):
    with pytest.raises(InputError, match=cause):
        auc_gain_lower(values, PairedValues([1], [1]), LOG_5_PERCENT)
