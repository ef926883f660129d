"""Which of several models is proved to beat which, from their losses on the same examples."""

import math
from collections.abc import Hashable, Mapping
from typing import TypeVar

from pacbound.numerics.binomial import binomial_cdf
from pacbound.numerics.dirichlet import log_tail_and_hazard

Hypothesis = TypeVar("Hypothesis", bound=Hashable)

# Both tails are good to about 1e-12 of themselves.
_ROUNDING = 1e-9


def log_p_value(differences: Mapping[float, int]) -> float:
    """ln of a p-value for "the true mean difference is at least 0", rounded up.

    It is Gaffke's P(Y > 0), which on differences of -1, 0 and 1 is the exact sign test.
    """
    counts = {value: count for value, count in differences.items() if value and count}
    counts[1.0] = counts.get(1.0, 0) + 1
    if math.fsum(value * count for value, count in counts.items()) >= 0:
        return 0.0
    if counts.keys() == {-1, 1}:
        worse = counts[1] - 1
        return math.log(binomial_cdf(worse, worse + counts[-1], 0.5) or 5e-324) + _ROUNDING
    values = sorted(counts)
    return log_tail_and_hazard(values, [counts[value] for value in values], 0.0)[0] + _ROUNDING


def holm(log_p_values: Mapping[Hypothesis, float], log_delta: float) -> set[Hypothesis]:
    """Those to reject. The chance that any true one is among them is at most delta (Holm 1979)."""
    rejected: set[Hypothesis] = set()
    for hypothesis in sorted(log_p_values, key=log_p_values.__getitem__):
        if not log_p_values[hypothesis] <= log_delta - math.log(len(log_p_values) - len(rejected)):
            break
        rejected.add(hypothesis)
    return rejected
