"""Which of several models is proved to beat which, from their losses on the same examples."""

import math
from collections.abc import Hashable, Mapping
from operator import mul
from typing import TypeVar

from pacbound.numerics.binomial import binomial_cdf
from pacbound.numerics.dirichlet import log_tail_and_hazard

Hypothesis = TypeVar("Hypothesis", bound=Hashable)

# Both tails are good to about 1e-12 of themselves.
_ROUNDING = 1e-9
# A logarithm in the millions is itself off by more than that.
_ROUNDING_OF_LOG = 1e-13


def log_p_value(differences: Mapping[float, int]) -> float:
    """ln of a p-value for "the true mean difference is at least 0", rounded up.

    It is Gaffke's P(Y > 0), which on differences of -1, 0 and 1 is the exact sign test.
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
        return math.log(binomial_cdf(worse, worse + counts[-1], 0.5) or 5e-324) + _ROUNDING
    log_tail, _ = log_tail_and_hazard(list(counts), list(counts.values()), 0.0)
    return log_tail * (1 - _ROUNDING_OF_LOG) + _ROUNDING


def holm(log_p_values: Mapping[Hypothesis, float], log_delta: float) -> set[Hypothesis]:
    """Those to reject. The chance that any true one is among them is at most delta (Holm 1979)."""
    rejected: set[Hypothesis] = set()
    for hypothesis in sorted(log_p_values, key=log_p_values.__getitem__):
        if not log_p_values[hypothesis] <= log_delta - math.log(len(log_p_values) - len(rejected)):
            break
        rejected.add(hypothesis)
    return rejected
