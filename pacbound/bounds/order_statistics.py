"""Which of n sorted values bound a quantile. This holds for any distribution, ties included."""

import math

from pacbound.bounds.planning import fewest_samples
from pacbound.numerics.binomial import binomial_upper
from pacbound.numerics.search import last_true


def most_beyond(samples: int, share: float, log_delta: float) -> int:
    """The largest k with P(Bin(n, share) <= k) <= delta, or -1.

    The (k + 1)-th value from one end then has at most `share` of the population beyond it.
    """
    guess = int(samples * share - math.sqrt(-log_delta * samples * share * (1 - share)))
    return last_true(
        lambda k: binomial_upper(k, samples, log_delta) <= share, samples, max(guess, 0)
    )


def fewest_for_a_bound(share: float, log_delta: float) -> int | None:
    """How many values it takes before even the most extreme of them is such a bound."""
    return fewest_samples(lambda samples: binomial_upper(0, samples, log_delta) <= share)
