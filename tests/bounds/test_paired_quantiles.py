"""The rise of a quantile, against its definition and against enumeration."""

import math
from decimal import Decimal
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
from scipy.stats import binom

from pacbound.bounds.paired_quantiles import quantile_rise_upper
from pacbound.bounds.paired_values import PairedValues
from pacbound.errors import InputError
from tests.bounds.enumeration import LOG_5_PERCENT, LOG_TINY, samples


def by_definition(new, old, level, delta):
    """Try every pair of points. The differences are exact."""
    new, old = np.nan_to_num(new, nan=inf), np.nan_to_num(old, nan=-inf)
    size = len(new)
    below, above = (
        (binom.cdf(np.arange(size), size, share) <= delta / 10).sum()
        for share in (level, 1 - level)
    )
    lowest, highest = np.sort(old)[below - 1], np.sort(new)[-above]
    if not (below and above) or math.isinf(lowest) or math.isinf(highest):
        return None
    old_points = old[old >= lowest]
    new_within = (new <= new[:, None]).astype(int)
    old_within = (old <= old_points[:, None]).astype(int)
    only_new, only_old = (1 - old_within) @ new_within.T, old_within @ (1 - new_within).T
    passes = binom.cdf(only_old, only_new + only_old, 0.5) <= 0.8 * delta
    limits = np.where(passes, new, inf).min(axis=1).clip(max=highest)
    return max(Fraction(s) - Fraction(t) for s, t in zip(limits, old_points, strict=True))


@pytest.mark.parametrize("seed", range(24))
def test_it_is_the_next_float_above_the_definition(seed):
    random = np.random.default_rng(seed)
    level, delta = random.choice([0.2, 0.5, 0.8]), random.choice([0.01, 0.05, 0.45])
    old = random.normal(0, 3, 50)
    new = old + random.normal(0, random.choice([0.1, 1, 5]), 50)
    new, old = new.round(seed % 3 * 4), old.round(seed % 3 * 4)
    new[: seed % 2] = old[3 : 3 + seed % 4] = nan
    counts = random.integers(0, 4, 50) if seed % 4 > 1 else None
    repeats = 1 if counts is None else counts
    exact = by_definition(new.repeat(repeats), old.repeat(repeats), level, delta)
    bound = quantile_rise_upper(PairedValues(new, old, counts), level, math.log(delta))
    if exact is None:
        assert bound is None
    else:
        assert math.nextafter(bound, -inf) < exact <= bound


@pytest.mark.parametrize(
    ("chances", "truth"),
    [
        ({(0, 1): 0.49, (2, 0): 0.5, (3, 1): 0.01}, 2),
        ({(0, 0): 0.3, (0, 2): 0.19, (1, nan): 0.21, (nan, 2): 0.3}, 1),
    ],
)
def test_exact_coverage_of_a_median_with_ties_and_missing_values(chances, truth):
    missed = 0
    for rows, chance in samples(chances, 9):
        values = PairedValues(*np.array(list(rows)).T, list(rows.values()))
        bound = quantile_rise_upper(values, 0.5, math.log(0.3))
        missed += chance * (bound is not None and bound < truth)
    assert 0.01 < missed <= 0.3


def test_vast_counts_and_a_tiny_delta_find_the_true_rise():
    values = PairedValues([1, 5, 9], [2, 3, 4], [94 * 10**10, 2 * 10**10, 4 * 10**10])
    assert quantile_rise_upper(values, Decimal("0.95"), LOG_TINY) == 2
    assert quantile_rise_upper(values.swapped(), Decimal("0.95"), LOG_TINY) == -2


def test_equal_values_do_not_rise():
    assert quantile_rise_upper(PairedValues([0.1], [0.1], [200]), 0.95, LOG_5_PERCENT) == 0


@pytest.mark.parametrize("missing", [nan, inf, -inf])
def test_where_nothing_is_proved(missing):
    for values in (
        PairedValues([], []),
        PairedValues([1], [1], [100]),
        PairedValues([missing], [1], [1000]),
        PairedValues([1], [missing], [1000]),
    ):
        assert quantile_rise_upper(values, 0.95, LOG_5_PERCENT) is None


@pytest.mark.parametrize("level", [0, 1, 95, nan])
def test_a_bad_level_is_refused(level):
    with pytest.raises(InputError, match="level"):
        quantile_rise_upper(PairedValues([1], [1]), level, LOG_5_PERCENT)
