"""Inverts a tail in the log-odds of p.

There the binary kl and minus the log of a binomial tail are both convex, and 1 - p is as accurate
as p. A lower bound is the upper bound of the mirrored problem, with the sign turned.
"""

import math
from collections.abc import Callable

from pacbound.numerics.rounding import round_down, round_up

# Past this, 1 - p is about to underflow and both functions are straight lines.
_FARTHEST = 700.0


def probabilities(log_odds: float) -> tuple[float, float]:
    """p and 1 - p."""
    odds = math.exp(-abs(log_odds))
    small, large = odds / (1 + odds), 1 / (1 + odds)
    return (large, small) if log_odds > 0 else (small, large)


def first_guess(mean: float, rest: float, budget: float) -> float:
    """Log-odds above those of `mean`, about where kl(mean, p) = budget; rest is 1 - mean."""
    return math.log(mean + math.sqrt(2 * mean * budget / rest) + budget) - math.log(rest)


def solve(
    value_and_slope: Callable[[float, float], tuple[float, float]], target: float, start: float
) -> float:
    """The log-odds at which a convex, rising function of (p, 1 - p) reaches the target.

    A tangent lies below a convex function, so every Newton step lands at or above the root:
    wherever the search stops, it is on the safe side but for rounding.
    """
    log_odds = min(start, _FARTHEST)
    for attempt in range(200):
        value, slope = value_and_slope(*probabilities(log_odds))
        if slope <= 0:
            return math.inf
        step = (value - target) / slope
        if log_odds == _FARTHEST and step < 0:
            return log_odds - step
        log_odds = min(log_odds - step, _FARTHEST)
        # The next step would be about this one times the share by which the value missed.
        if attempt and step * min(abs(value / target - 1), 1) < margin(log_odds) / 8:
            return log_odds
    raise ArithmeticError("the search for a bound did not converge")


def margin(log_odds: float) -> float:
    """How far rounding can have moved a root, several times over.

    The function and its target are each off by a few ulps of their size, and that size over the
    slope is at most a few units plus the distance travelled. Rounding p itself adds one ulp.
    """
    return 2.0**-48 * (8 + abs(log_odds))


def upper_probability(log_odds: float) -> float:
    """A p at or above the root that `solve` found."""
    return min(1.0, round_up(probabilities(log_odds + margin(log_odds))[0]))


def lower_probability(mirrored_log_odds: float) -> float:
    """A 1 - p at or below the root that `solve` found."""
    rest = probabilities(mirrored_log_odds + margin(mirrored_log_odds))[1]
    # A subnormal has too few digits for a relative step to move it.
    return math.nextafter(round_down(rest), 0.0)
