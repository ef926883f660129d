"""Which of several models is proved to beat which, from their losses on the same examples."""

import math
from collections.abc import Hashable, Mapping
from operator import mul
from typing import TypeVar

from pacbound.numerics.binomial import binomial_cdf
from pacbound.numerics.gaffke_tail import log_gaffke_tail

Hypothesis = TypeVar("Hypothesis", bound=Hashable)

# The tail is good to about 1e-12 of itself.
_ROUNDING_OF_TAIL = 1e-9


def log_p_value(differences: Mapping[float, int]) -> float:
    """Return ln of a p-value for "the true mean difference is at least 0", rounded up.

    It is Gaffke's P(Y > 0), which on differences of -1, 0 and 1 is the exact sign test.

    Args:
        differences: How often each difference of two losses occurs. All lie within [-1, 1].
    """
    counts = dict(differences)
    counts.pop(0.0, None)  # Ties cannot change the sign of Y.
    if 0 in counts.values():
        counts = {value: count for value, count in counts.items() if count}
    counts[1.0] = counts.get(1.0, 0) + 1
    if math.fsum(map(mul, counts.keys(), counts.values())) >= 0:
        return 0.0
    if counts.keys() == {-1, 1}:
        worse = counts[1] - 1
        p_value = binomial_cdf(worse, worse + counts[-1], 0.5)
        # One that underflows to 0 is taken as the smallest positive float.
        return math.log(p_value or math.ulp(0.0)) + _ROUNDING_OF_TAIL
    counts[1.0] -= 1
    seen = {value: count for value, count in counts.items() if count}
    return log_gaffke_tail(list(seen), list(seen.values()), 1.0)


def holm(log_p_values: Mapping[Hypothesis, float], log_delta: float) -> set[Hypothesis]:
    """Return the hypotheses to reject. A true one is among them with probability at most delta.

    Args:
        log_p_values: The logarithm of each hypothesis's p-value. They may depend on each other.
        log_delta: ln delta.

    Source:
        Holm 1979.
    """
    rejected: set[Hypothesis] = set()
    for hypothesis in sorted(log_p_values, key=log_p_values.__getitem__):
        remaining = len(log_p_values) - len(rejected)
        if not log_p_values[hypothesis] <= log_delta - math.log(remaining):
            break
        rejected.add(hypothesis)
    return rejected
