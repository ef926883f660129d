"""Which of n sorted values bound a quantile. This holds for any distribution, ties included."""

import math

from pacbound.bounds.planning import fewest_samples
from pacbound.numerics.binomial import binomial_upper
from pacbound.numerics.search import last_true


def most_beyond(samples: int, share: float, log_delta: float) -> int:
    """Return the largest k with P(Bin(n, share) <= k) <= delta, or -1 if there is none.

    The chance that more than `share` of the population lies beyond the (k + 1)-th value from one
    end is then at most delta.

    Args:
        samples: The number n of values.
        share: The share of the population that may lie beyond the bound.
        log_delta: ln delta, where delta is at most 1/2.
    """
    guess = int(samples * share - math.sqrt(-log_delta * samples * share * (1 - share)))
    return last_true(
        lambda k: binomial_upper(k, samples, log_delta) <= share, samples, max(guess, 0)
    )


def fewest_for_a_bound(share: float, log_delta: float) -> int | None:
    """Return the fewest values whose most extreme one is such a bound, or None if over 10^12.

    Args:
        share: The share of the population that may lie beyond the bound.
        log_delta: ln delta, where delta is at most 1/2.
    """
    return fewest_samples(lambda samples: binomial_upper(0, samples, log_delta) <= share)
