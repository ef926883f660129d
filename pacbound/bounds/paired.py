"""Bounds on the difference in risk of two models, from their losses on the same examples."""

from collections.abc import Mapping

from pacbound.bounds.holdout import Losses, gaffke_lower, gaffke_upper, upper_bound
from pacbound.errors import InputError
from pacbound.numerics.rounding import round_up


def disagreements(worse: int, better: int, samples: int) -> dict[float, int]:
    """The differences of two 0/1 losses, without those that do not occur."""
    counts = {1.0: worse, -1.0: better, 0.0: samples - worse - better}
    return {difference: count for difference, count in counts.items() if count}


def difference_upper(method: str, differences: Mapping[float, int], log_delta: float) -> float:
    """Upper bound on the mean of per-example differences, which lie in [-1, 1]."""
    if method == "gaffke":
        return gaffke_upper(differences, log_delta)
    if method == "binomial" and any(
        count for value, count in differences.items() if abs(value) != 1
    ):
        raise InputError("method 'binomial' needs differences that are all -1 or 1; use 'gaffke'")
    halved: dict[float, int] = {}
    for difference, count in differences.items():
        loss = (difference + 1) / 2
        halved[loss] = halved.get(loss, 0) + count
    return min(1.0, round_up(2 * upper_bound(method, Losses.of_counts(halved), log_delta)) - 1)


def difference_lower(method: str, differences: Mapping[float, int], log_delta: float) -> float:
    """Lower bound on the same mean."""
    if method == "gaffke":
        return gaffke_lower(differences, log_delta, smallest=-1.0)
    mirrored = {-difference: count for difference, count in differences.items()}
    return -difference_upper(method, mirrored, log_delta)
