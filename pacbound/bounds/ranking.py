"""Bounds on the share of (positive, negative) pairs that a score puts in the wrong order."""

import math

from pacbound.bounds import holdout
from pacbound.bounds.holdout import Losses
from pacbound.numerics.kl import kl_lower, kl_upper


def is_lopsided(smaller: int, larger: int) -> bool:
    """Whether the two-step bound is used. The choice depends on the classes' sizes alone."""
    return larger >= 8 * smaller


def wrong_pairs_upper(losses: Losses, larger: int, log_delta: float) -> float:
    """`losses` has, for each example of the smaller class, its share of wrong pairs."""
    if not is_lopsided(losses.samples, larger):
        # The statistic is an average of means of independent pairs, so Chernoff's bound holds.
        return kl_upper(losses.risk, -log_delta / losses.samples)
    log_first, log_second = _steps(losses.samples, larger, log_delta)
    return kl_upper(holdout.upper_bound(losses.methods[0], losses, log_first), -log_second / larger)


def wrong_pairs_lower(losses: Losses, larger: int, log_delta: float) -> float:
    if not is_lopsided(losses.samples, larger):
        return kl_lower(losses.risk, -log_delta / losses.samples)
    log_first, log_second = _steps(losses.samples, larger, log_delta)
    return kl_lower(holdout.lower_bound(losses.methods[0], losses, log_first), -log_second / larger)


def _steps(smaller: int, larger: int, log_delta: float) -> tuple[float, float]:
    """Given the larger class the losses are independent. A second step pays for that class."""
    share = 1 / (1 + math.sqrt(larger / smaller))
    return log_delta + math.log1p(-share), log_delta + math.log(share)
