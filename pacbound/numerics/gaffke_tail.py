"""Gaffke's p-value for "the mean is at least 0", on values of any scale."""

import math
from collections.abc import Sequence
from operator import mul

from pacbound.numerics.dirichlet import log_tail_and_hazard

# Below this the integral loses its accuracy, so no smaller p-value is claimed.
_LOG_SMALLEST = -1e5
# The tail is good to about 1e-12 of itself, apart from rounding that amounts to moving each value
# by a few ulps. So each value is raised by a share of its size, and the logarithm by a constant.
_ROUNDING_OF_VALUES = 4e-14
_ROUNDING_OF_TAIL = 1e-9
# In units of the largest value. Raising a value to this is safe, and its powers cannot overflow.
_LOWEST_VALUE = -1e60


def log_gaffke_tail(values: Sequence[float], counts: Sequence[int], largest: float) -> float:
    """Return ln P(sum of E_i z_i + E_0 M >= 0), rounded up, for standard exponentials E_i.

    A chance of over 1/2 may be given as 1.

    Args:
        values: The z_i, in any order. Each may be off by a few ulps of itself.
        counts: How often each occurs. All are positive.
        largest: The M that no value can exceed. It is positive.
    """
    if min(values, default=0.0) >= 0:
        return 0.0
    if_positive = (1 + _ROUNDING_OF_VALUES) / largest
    if_negative = (1 - _ROUNDING_OF_VALUES) / largest
    scaled = [value * (if_positive if value > 0 else if_negative) for value in values]
    if min(scaled) < _LOWEST_VALUE:
        scaled = [max(value, _LOWEST_VALUE) for value in scaled]
    scaled.append(1 + _ROUNDING_OF_VALUES)
    all_counts = [*counts, 1]

    totals = list(map(mul, scaled, all_counts))
    deviation = math.sqrt(sum(map(mul, totals, scaled)))
    mean = sum(totals)
    if mean >= deviation:  # By Cantelli's inequality the chance is at least 1/2.
        return 0.0
    if _is_below_smallest(scaled, all_counts, mean):
        return _LOG_SMALLEST
    log_tail, _ = log_tail_and_hazard(scaled, all_counts, 0.0)
    return min(0.0, max(log_tail, _LOG_SMALLEST) + _ROUNDING_OF_TAIL)


def _is_below_smallest(values: Sequence[float], counts: Sequence[int], mean: float) -> bool:
    """Return whether Chernoff's bound puts the tail far below the smallest one that is claimed.

    Its exponent is concave in the tilt, and at most -tilt * mean. So a coarse scan finds every tail
    that is small enough for the integral to lose its path.
    """
    enough = -2 * _LOG_SMALLEST
    tilt = 0.5
    while -tilt * mean >= enough:
        logs = [math.log1p(-tilt * value) for value in values]
        if math.fsum(map(mul, logs, counts)) >= enough:
            return True
        tilt /= 16
    return False
