"""Counts the ways to give each of p rows a column of its own, where some columns carry a factor.

With q marked columns and m plain ones, and a factor z for each marked one that is taken, that is

    sum over j of C(p, j) (q)_j (m)_(p - j) z^j,

where (n)_k = n (n - 1) ... (n - k + 1). The terms are those of a tilted hypergeometric count, which
is a sum of independent coins. So those far from the middle are negligible, and a wide sum needs
only every h-th term: with a deviation s, that is off by about exp(-s^2 (1 - cos(2 pi / h))).
"""

import math

import numpy as np
from numpy.typing import NDArray

from pacbound.numerics.binomial import stirling_remainder

Floats = NDArray[np.float64]

# The terms beyond so many deviations, and so many more places, come to under 1e-16 of the sum.
_DEVIATIONS = 9
_MORE_PLACES = 15
# With this many terms to a deviation, skipping the others changes the sum by under 1e-20 of it.
_TERMS_PER_DEVIATION = 2.5
# From here on, two terms of its series give Stirling's remainder to 1e-18.
_TABLE_SIZE = 1024
_REMAINDERS = np.array([math.nan, *map(stirling_remainder, range(1, _TABLE_SIZE))])


def log_falling(n: Floats, k: Floats) -> Floats:
    """Return ln (n)_k for whole numbers 0 <= k <= n. It is off by a few ulps of k ln(n + 1) + 1.

    A difference of two lgammas would be off by a few ulps of n ln n.
    """
    top = n + 1
    bottom = n - k + 1
    stirling: Floats = (bottom - 0.5) * np.log1p(k / bottom) + k * (np.log(top) - 1)
    return stirling + _remainders(top) - _remainders(bottom)


def log_placements(rows: Floats, marked: Floats, plain: Floats, factor: float) -> Floats:
    """Return ln of each sum. It is off by a few dozen ulps of p ln(q + m + 1) + p ln(1 / z).

    Args:
        rows: The p of each sum, which is at least 1 and at most q + m.
        marked: Each q, at least 1.
        plain: Each m, at least 0.
        factor: The z, in (0, 1].
    """
    middle, deviation = _middle_and_deviation(rows, marked, plain, factor)
    reach = np.ceil(_DEVIATIONS * deviation) + _MORE_PLACES
    first = np.maximum(np.round(middle) - reach, np.maximum(rows - plain, 0))
    last = np.minimum(np.round(middle) + reach, np.minimum(rows, marked))
    strides = np.maximum(np.floor(deviation / _TERMS_PER_DEVIATION), 1)

    # The terms of all the sums stand in one array.
    lengths = ((last - first) // strides).astype(np.intp) + 1
    starts = lengths.cumsum() - lengths
    places = np.arange(lengths.sum()) - starts.repeat(lengths)
    j = first.repeat(lengths) + strides.repeat(lengths) * places
    p, q, m = rows.repeat(lengths), marked.repeat(lengths), plain.repeat(lengths)
    logs = log_falling(p, j) - log_falling(j, j) + log_falling(q, j) + log_falling(m, p - j)
    logs += j * math.log(factor)

    peaks = np.maximum.reduceat(logs, starts)
    sums = np.add.reduceat(np.exp(logs - peaks.repeat(lengths)), starts)
    result: Floats = peaks + np.log(sums * strides)
    return result


def _middle_and_deviation(p: Floats, q: Floats, m: Floats, z: float) -> tuple[Floats, Floats]:
    """Return the j at which z (p - j) (q - j) = j (m - p + j), and the terms' deviation there."""
    linear = m - p + z * (p + q)
    constant = z * p * q
    # Two forms of the same root of a quadratic. Each is used where it does not cancel.
    wide = np.abs(linear) + np.sqrt(linear * linear + 4 * (1 - z) * constant)
    middle = 2 * constant / wide
    if z < 1:
        middle = np.where(linear > 0, middle, wide / (2 * (1 - z)))
    cells = np.maximum([middle, p - middle, q - middle, m - p + middle], 0)
    return middle, 1 / np.sqrt((1 / (cells + 1)).sum(axis=0))


def _remainders(n: Floats) -> Floats:
    """Return Stirling's remainder of each whole number from 1 on."""
    if n.max(initial=0) < _TABLE_SIZE:
        return _REMAINDERS.take(n.astype(np.intp))
    inverses = 1 / n
    remainders: Floats = inverses * (1 / 12 - inverses * inverses / 360)
    small = np.flatnonzero(n < _TABLE_SIZE)
    remainders[small] = _REMAINDERS.take(n[small].astype(np.intp))
    return remainders
