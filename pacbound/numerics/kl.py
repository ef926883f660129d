"""The inverses of the binary kl divergence, which is the sum of two deviances."""

import math

from pacbound.numerics import logit


def deviance(x: float, m: float) -> float:
    """x ln(x/m) + m - x, by series where the plain form cancels (Loader 2000)."""
    if x == 0:
        return m
    v = (x - m) / (x + m)
    if not abs(v) <= 0.2:  # On NaN the series would never end.
        return x * math.log(x / m) + m - x
    total, power, odd = (x - m) * v, 2 * x * v, 1
    while True:
        power *= v * v
        odd += 2
        previous, total = total, total + power / odd
        if total == previous:
            return total


def kl_upper(q: float, budget: float) -> float:
    """The largest p with kl(q, p) <= budget, rounded up."""
    return logit.upper_probability(kl_log_odds(q, 1 - q, budget))


def kl_lower(q: float, budget: float) -> float:
    """The smallest p with kl(q, p) <= budget, rounded down."""
    return logit.lower_probability(kl_log_odds(1 - q, q, budget))


def kl_log_odds(q: float, q_rest: float, budget: float) -> float:
    """The log-odds of the p above q at which kl(q, p) = budget; q_rest is 1 - q."""
    if q_rest <= 0:
        return math.inf
    budget = max(budget, 1e-26)  # At zero the slope vanishes. More budget is the safe side.

    def kl_and_slope(p: float, p_rest: float) -> tuple[float, float]:
        return deviance(q, p) + deviance(q_rest, p_rest), p - q if p < 0.5 else q_rest - p_rest

    return logit.solve(kl_and_slope, budget, logit.first_guess(q, q_rest, budget))
