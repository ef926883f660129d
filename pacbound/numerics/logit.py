"""Inverts a tail in the log-odds of p.

There the binary kl and minus the log of a binomial tail are both convex, and 1 - p is as accurate
as p. A lower bound is the upper bound of the mirrored problem, with the sign turned.
"""

import math
from collections.abc import Callable

from pacbound.numerics.rounding import round_down, round_up

# Past this, 1 - p is about to underflow and both functions are straight lines.
_LARGEST_LOG_ODDS = 700.0


def probabilities(log_odds: float) -> tuple[float, float]:
    """Return the p that has these log-odds, and 1 - p. Each is accurate where it is small."""
    odds = math.exp(-abs(log_odds))
    small = odds / (1 + odds)
    large = 1 / (1 + odds)
    return (large, small) if log_odds > 0 else (small, large)


def first_guess(mean: float, rest: float, budget: float) -> float:
    """Return log-odds above those of the mean, about where kl(mean, p) = budget.

    Args:
        mean: The observed mean, in [0, 1).
        rest: 1 - mean.
        budget: The divergence, in nats.
    """
    return math.log(mean + math.sqrt(2 * mean * budget / rest) + budget) - math.log(rest)


def solve(
    value_and_slope: Callable[[float, float], tuple[float, float]], target: float, start: float
) -> float:
    """Return the log-odds at which a convex, rising function reaches the target.

    A tangent lies below a convex function, so every Newton step lands at or above the root:
    wherever the search stops, it is on the safe side but for rounding.

    Args:
        value_and_slope: From p and 1 - p, the function's value and its slope in the log-odds.
        target: The value to reach. It must be positive.
        start: The log-odds to try first.

    Returns:
        The root, to within `margin`; or infinity if the function is found not to rise.

    Raises:
        ArithmeticError: The search did not converge.
    """
    log_odds = min(start, _LARGEST_LOG_ODDS)
    for attempt in range(200):
        value, slope = value_and_slope(*probabilities(log_odds))
        if slope <= 0:
            return math.inf
        step = (value - target) / slope
        if log_odds == _LARGEST_LOG_ODDS and step < 0:
            return log_odds - step
        log_odds = min(log_odds - step, _LARGEST_LOG_ODDS)
        # The next step would be about this one times the share by which the value missed.
        if attempt > 0 and step * min(abs(value / target - 1), 1) < margin(log_odds) / 8:
            return log_odds
    raise ArithmeticError("the search for a bound did not converge")


def margin(log_odds: float) -> float:
    """Return how far rounding can have moved a root at these log-odds, several times over.

    The function and its target are each off by a few ulps of their size, and that size over the
    slope is at most a few units plus the distance travelled. Rounding p itself adds one ulp.
    """
    return 2.0**-48 * (8 + abs(log_odds))


def upper_probability(log_odds: float) -> float:
    """Return a p at or above the exact root, from the log-odds that `solve` found."""
    p, _ = probabilities(log_odds + margin(log_odds))
    return min(1.0, round_up(p))


def lower_probability(mirrored_log_odds: float) -> float:
    """Return a p at or below the exact root, from what `solve` found for the mirrored problem."""
    _, rest = probabilities(mirrored_log_odds + margin(mirrored_log_odds))
    # A subnormal has too few digits for a relative step to move it.
    return math.nextafter(round_down(rest), 0.0)
