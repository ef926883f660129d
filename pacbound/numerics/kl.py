"""The inverses of the binary kl divergence, which is the sum of two deviances."""

import math

from pacbound.numerics import logit
from pacbound.numerics.gradients import plain_float


def deviance(x: float, m: float) -> float:
    """Return x ln(x/m) + m - x, by series where that form cancels.

    Args:
        x: A count or a share, at least 0.
        m: Its expected value.

    Source:
        Loader 2000.
    """
    if x == 0:
        return m
    v = (x - m) / (x + m)
    if not abs(v) <= 0.2:  # On NaN the series would never end.
        return x * math.log(x / m) + m - x
    total = (x - m) * v
    power = 2 * x * v
    odd = 1
    while True:
        power *= v * v
        odd += 2
        previous = total
        total += power / odd
        if total == previous:
            return total


def kl_upper(q: float, budget: float) -> float:
    """Return the largest p with kl(q, p) <= budget, rounded up.

    Args:
        q: The observed mean, in [0, 1].
        budget: The divergence that is allowed, in nats.
    """
    return logit.upper_probability(kl_log_odds(q, 1 - plain_float(q), budget))


def kl_lower(q: float, budget: float) -> float:
    """Return the smallest p with kl(q, p) <= budget, rounded down.

    Args:
        q: The observed mean, in [0, 1].
        budget: The divergence that is allowed, in nats.
    """
    return logit.lower_probability(kl_log_odds(1 - plain_float(q), q, budget))


def kl_log_odds(q: float, q_rest: float, budget: float) -> float:
    """Return the log-odds of the p above q at which kl(q, p) = budget, or infinity if q is 1.

    Args:
        q: The observed mean, in [0, 1].
        q_rest: 1 - q.
        budget: The divergence, in nats.
    """
    q, q_rest, budget = plain_float(q), plain_float(q_rest), plain_float(budget)
    if q_rest <= 0:
        return math.inf
    budget = max(budget, 1e-26)  # At zero the slope vanishes. More budget is the safe side.

    def kl_and_slope(p: float, p_rest: float) -> tuple[float, float]:
        kl = deviance(q, p) + deviance(q_rest, p_rest)
        slope = p - q if p < 0.5 else q_rest - p_rest
        return kl, slope

    return logit.solve(kl_and_slope, budget, logit.first_guess(q, q_rest, budget))


def kl_log_odds_and_slopes(q: float, budget: float) -> tuple[float, float, float]:
    """Return `kl_log_odds`, with its derivatives by q and by the budget.

    Args:
        q: The observed mean, strictly between 0 and 1.
        budget: The divergence, in nats. It must be positive.
    """
    log_odds = kl_log_odds(q, 1 - q, budget)
    p, p_rest = logit.probabilities(log_odds)
    gap = p - q if p < 0.5 else (1 - q) - p_rest
    return log_odds, (log_odds - math.log(q / (1 - q))) / gap, 1 / gap
