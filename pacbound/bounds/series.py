"""The series bound on the mean loss of a population whose groups have known shares.

The mean product of k different scores estimates the k-th power of a group's mean score without
bias. So a series of those products estimates exp(t * mean), and cannot be far above it at any t.
docs/derived-bounds.md has the proof.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from pacbound.bounds._preconditions import require_counts, require_delta
from pacbound.bounds.holdout import Losses
from pacbound.bounds.two_samples import complement
from pacbound.errors import InputError
from pacbound.numerics.product_series import ProductSeries
from pacbound.numerics.search import first_true

# The values of t are 2^(i/8), below four times the number of examples.
_STEPS_PER_DOUBLING = 8
_REACH = 4
# Covers the rounding of the scores, of the shares and of the last few operations.
_ROUNDING = 1e-14


def series_upper(groups: Sequence[Losses], shares: Sequence[float], log_delta: float) -> float:
    """Return U such that the true risk exceeds U with probability at most delta, or refuse.

    The true risk is the mean of the groups' risks, weighted by their shares. The time grows with
    the number of distinct losses, and not with their counts.

    Args:
        groups: The losses of each group. The groups are independent. One may be empty.
        shares: Each group's share of the population, fixed beforehand. They sum to 1.
        log_delta: ln delta, where delta is at most 1/2.

    Raises:
        InputError: Only the mean of a group is known, or a loss, the shares or delta is not as
            described.
    """
    require_delta(log_delta)
    _require_shares(shares, len(groups))
    scores = [_scores(group) for group in groups]
    # The series of an empty group is 1, so it counts as all wrong.
    seen = [place for place, counts in enumerate(scores) if counts]
    if not seen:
        return 1.0
    series = ProductSeries([scores[place] for place in seen])
    weights = np.array(shares, np.float64)[seen] / math.fsum(shares)

    @cache
    def score_lower(step: int) -> float:
        t: float = 2 ** (step / _STEPS_PER_DOUBLING)
        return (log_delta + math.fsum(series.log_sums(t * weights))) / t

    # Each logarithm of a series is concave in t, so this rises to one peak and then falls.
    examples = sum(counts.total() for counts in scores)
    last = math.ceil(_STEPS_PER_DOUBLING * math.log2(_REACH * examples)) - 1
    guess = int(_STEPS_PER_DOUBLING * math.log2(-8 * log_delta * examples) / 2)
    best = first_true(lambda step: score_lower(step + 1) <= score_lower(step), 0, last - 1, guess)
    return min(1.0, 1 - score_lower(last if best is None else best) + _ROUNDING)


def series_lower(groups: Sequence[Losses], shares: Sequence[float], log_delta: float) -> float:
    """Return L such that the true risk is below L with probability at most delta, or refuse.

    The arguments and the refusals are those of `series_upper`.
    """
    mirrored = [complement(group) if group.samples else group for group in groups]
    return 1 - series_upper(mirrored, shares, log_delta)


def _scores(group: Losses) -> Counter[float]:
    """Return how often one less each loss occurs."""
    scores: Counter[float] = Counter()
    if group.samples == 0:
        return scores
    require_counts(group.histogram.values())
    for loss, count in group.histogram.items():
        if not 0 <= loss <= 1:
            raise InputError(f"a loss is {loss}; scale the losses so that they lie in [0, 1]")
        scores[1 - loss] += count
    return +scores


def _require_shares(shares: Sequence[float], groups: int) -> None:
    if len(shares) != groups:
        raise InputError(f"there are {groups} groups and {len(shares)} shares; give one for each")
    if not all(0 <= share <= 1 for share in shares) or abs(math.fsum(shares) - 1) > 1e-9:
        raise InputError("the shares must each lie in [0, 1], and sum to 1")
