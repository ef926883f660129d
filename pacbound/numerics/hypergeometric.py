"""The hypergeometric tail in log space, for a sample of n from a fixed set of N.

A draw is a table of four counts: the wrong and the right examples, inside and outside the sample.
"""

import math
from statistics import NormalDist

from pacbound.numerics.binomial import NODES, stirling_remainder
from pacbound.numerics.kl import deviance
from pacbound.numerics.search import last_true

# The terms are summed unless they fall so slowly that it would take thousands.
_WIDE_VARIANCE, _SLOW_FALL = 1e6, 0.01


def most_wrong(k: int, n: int, size: int, log_delta: float) -> int:
    """The largest K with P(Hypergeometric(size, K, n) <= k) >= delta. Needs delta <= 1/2."""
    deviations = -NormalDist().inv_cdf(max(math.exp(log_delta), 1e-300))
    spread = math.sqrt((k + 1) * (n - k) / n * (1 - n / size))
    guess = round((k + 0.5 + deviations * spread) * size / n)
    return last_true(lambda wrong: is_plausible(wrong, k, n, size, log_delta), size - n + k, guess)


def is_plausible(wrong: int, k: int, n: int, size: int, log_delta: float) -> bool:
    """Whether P(Hypergeometric(size, wrong, n) <= k) >= delta. If rounding decides, it is."""
    if wrong > size - n + k:
        return False
    shortfall = (wrong * n - k * size) / size
    if shortfall <= 0:  # k is then at least the median.
        return True
    # Each deviance is off by a few ulps of itself and of its count's distance from the mean. The
    # other terms are off by a few ulps of at most 15 each.
    rounding = 2.0**-48 * (32 - log_delta + 4 * (shortfall + math.sqrt(k)))
    return _log_tail(k, n, wrong, size) >= log_delta - rounding


def _log_tail(k: int, n: int, wrong: int, size: int) -> float:
    """For k below the mean."""
    cells = k, size - wrong - n + k, wrong - k, n - k
    right, unseen = size - wrong, size - n
    expected = wrong * n / size, right * unseen / size, wrong * unseen / size, right * n / size
    margins = sum(map(_log_factor, (wrong, right, n, unseen))) - _log_factor(size)

    def log_term(fewer: float) -> float:
        """ln of the chance of so many errors fewer than k."""
        moved = cells[0] - fewer, cells[1] - fewer, cells[2] + fewer, cells[3] + fewer
        return margins - sum(map(deviance, moved, expected)) - sum(map(_log_factor, moved))

    a, b, c, d = cells
    last = log_term(0)
    variance = 1 / sum(1 / (cell + 0.5) for cell in cells)
    # By about this much the logarithm of a term is below that of the next.
    fall = math.log(c * d / ((a + 1) * (b + 1)))
    if variance < _WIDE_VARIANCE or fall > _SLOW_FALL:
        total = term = 1.0
        for j in range(min(a, b)):
            term *= (a - j) * (b - j) / ((c + j + 1) * (d + j + 1))
            total += term
            if term < 1e-20:
                break
        return last + math.log(total)
    # Euler and Maclaurin: the sum is the integral up to k + 1/2, less two terms in its slope there.
    width = 1 / (abs(fall) + variance**-0.5)
    nodes = ((x * width - 0.5, weight) for x, weight in NODES)
    integral = width * sum(weight * math.exp(log_term(at) - last) for at, weight in nodes)
    edge = math.exp(log_term(-0.5) - last) * (7 * fall**3 / 5760 - fall / 24)
    return last + math.log(integral + edge)


def _log_factor(count: float) -> float:
    """ln count! less count (ln count - 1), the part of it that the deviances leave out."""
    return math.log(2 * math.pi * count) / 2 + stirling_remainder(count) if count else 0.0
