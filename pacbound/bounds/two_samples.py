"""An upper bound on the sum of two means, from two independent samples of losses in [0, 1].

Each sample's p-value at its true mean is at least uniform, so their weighted Fisher combination
exceeds `c` with probability at most delta. The bound is the largest sum of means that it accepts.
"""

import math

from pacbound.bounds.holdout import Losses, upper_bound
from pacbound.numerics.binomial import binomial_lower
from pacbound.numerics.search import concave_maximum

# Covers the distance by which a lower bound, which is rounded down, may lie below its exact value.
_OTHER_TAIL_MARGIN = 2e-8


def sum_upper(first: Losses, second: Losses, log_delta: float, weight: float = 1.0) -> float:
    """Return U that a sum of two true means exceeds with probability at most delta, or refuse.

    Args:
        first: The losses of one sample.
        second: Those of another, independent of the first.
        log_delta: ln delta.
        weight: What the first mean is multiplied by in the sum.

    Raises:
        InputError: Only the mean of a sample is known.
    """
    most_first, most_second = surprises(first.samples, second.samples, log_delta)

    def total(share: float) -> float:
        of_first = weight * bound_at(first, share * most_first)
        return of_first + bound_at(second, (1 - share) * most_second)

    # The search is off by a few times the unevenness of `bound_at`, which the last term covers.
    upper = concave_maximum(total, tolerance=4e-8) + 5 * weight * _OTHER_TAIL_MARGIN
    return min(weight + 1, upper)


def is_proved_below(first: Losses, second: Losses, log_delta: float) -> bool:
    """Return whether the first true mean is proved to be below the second, or refuse.

    Args:
        first: The losses of one sample.
        second: Those of another, independent of the first.
        log_delta: The logarithm of the most that the chance of a wrong True may be.

    Raises:
        InputError: Only the mean of a sample is known, and that does not settle it.
    """
    other = complement(second)
    most_first, most_other = surprises(first.samples, other.samples, log_delta)
    # One point of the search usually shows that it is not.
    middle = bound_at(first, most_first / 2) + bound_at(other, most_other / 2)
    return middle < 1 and sum_upper(first, other, log_delta) < 1


def surprises(first: int, second: int, log_delta: float) -> tuple[float, float]:
    """Return, for each of two samples, the -ln p at which it alone reaches c. Both are rounded up.

    Args:
        first: The size of one sample.
        second: The size of the other.
        log_delta: ln delta.
    """
    ratio = math.sqrt(max(first, second) / min(first, second))
    # For the smaller sample's t, ln P(a1 E1 + a2 E2 > c) = -t + ln(1 + t (1 - exp(-u)) / u) with
    # u = t (ratio - 1). This iteration comes down to the root, so it may stop anywhere.
    t = 3 - 2 * log_delta
    for _ in range(100):
        u = t * (ratio - 1)
        shrinkage = -math.expm1(-u) / u if u else 1
        t = math.log1p(t * shrinkage) - log_delta
    t *= 1 + 1e-12
    return (t, t * ratio) if first <= second else (t * ratio, t)


def bound_at(losses: Losses, surprise: float) -> float:
    """Return the tightest upper bound on the true mean at any delta up to 1, or refuse.

    Args:
        losses: The sample's losses.
        surprise: -ln delta.

    Raises:
        InputError: Delta is above 1/2, and only the mean of the losses is known.
    """
    if surprise >= math.log(2):
        return upper_bound(losses.methods[0], losses, -surprise)
    counts = losses.histogram
    least = min(loss for loss, count in counts.items() if count)
    if surprise <= 0 or least == 1:
        return least
    # Above delta = 1/2 the same quantile is found from the other tail.
    log_rest = math.log(-math.expm1(-surprise))
    if losses.errors is not None:
        return binomial_lower(losses.errors + 1, losses.samples, log_rest) + _OTHER_TAIL_MARGIN
    from pacbound.numerics.dirichlet import dirichlet_upper

    mirrored = {-loss: count for loss, count in counts.items()}
    mirrored[-1.0] = counts.get(1.0, 0) + 1
    return _OTHER_TAIL_MARGIN - dirichlet_upper(mirrored, log_rest)


def complement(losses: Losses) -> Losses:
    """Return one less each loss, so that a difference of means can be bounded as a sum."""
    if losses.errors is not None:
        return Losses.of_errors(losses.samples - losses.errors, losses.samples)
    counts: dict[float, int] = {}
    for loss, count in (losses.counts or {}).items():
        counts[1 - loss] = counts.get(1 - loss, 0) + count
    return Losses(losses.samples, 1 - losses.risk, counts=counts)
