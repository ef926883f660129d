"""Bounds on the difference in risk of two models, from their losses on the same examples."""

from collections.abc import Mapping

from pacbound.bounds.holdout import Losses, gaffke_lower, gaffke_upper, upper_bound
from pacbound.errors import InputError
from pacbound.numerics.rounding import round_up


def disagreements(worse: int, better: int, samples: int) -> dict[float, int]:
    """Return how often each difference of two 0/1 losses occurs, without those that never do.

    Args:
        worse: The number of examples that only the new model gets wrong.
        better: The number that only the baseline gets wrong.
        samples: The number of examples in all.
    """
    counts = {1.0: worse, -1.0: better, 0.0: samples - worse - better}
    return {difference: count for difference, count in counts.items() if count}


def difference_upper(method: str, differences: Mapping[float, int], log_delta: float) -> float:
    """Return U that the true mean difference exceeds with probability at most delta, or refuse.

    Args:
        method: "gaffke", "kl", "hoeffding" or "sequential"; or "binomial", if every difference is
            -1 or 1.
        differences: How often each difference of two losses occurs. All lie within [-1, 1].
        log_delta: ln delta, where delta is at most 1/2.

    Raises:
        InputError: The method is unknown, or is not valid for these differences.
    """
    if method == "gaffke":
        return gaffke_upper(differences, log_delta)
    if method == "binomial" and any(
        count for value, count in differences.items() if abs(value) != 1
    ):
        raise InputError("method 'binomial' needs differences that are all -1 or 1; use 'gaffke'")
    # The other methods need losses in [0, 1].
    rescaled: dict[float, int] = {}
    for difference, count in differences.items():
        loss = (difference + 1) / 2
        rescaled[loss] = rescaled.get(loss, 0) + count
    upper = upper_bound(method, Losses.of_counts(rescaled), log_delta)
    return min(1.0, round_up(2 * upper) - 1)


def difference_lower(method: str, differences: Mapping[float, int], log_delta: float) -> float:
    """Return L that the true mean difference is below with probability at most delta, or refuse.

    The arguments and the refusals are those of `difference_upper`.
    """
    if method == "gaffke":
        return gaffke_lower(differences, log_delta, smallest=-1.0)
    mirrored = {-difference: count for difference, count in differences.items()}
    return -difference_upper(method, mirrored, log_delta)
