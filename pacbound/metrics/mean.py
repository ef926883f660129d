"""The mean of a loss in [0, 1]: an error rate, or a score or loss that was scaled."""

import math
from typing import NamedTuple

from pacbound.bounds import holdout
from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import Losses
from pacbound.errors import InputError, UnfitMethodError
from pacbound.metrics import advice
from pacbound.metrics.metric import Interval, Metric, Observed, Tally


class Sample(NamedTuple):
    """Where some losses are unknown, these two enclose them. Without `best`, no lower bound."""

    worst: Losses
    best: Losses | None
    #: The mean to show, where that of `worst` was rounded outward.
    mean: float | None = None


class Mean(Metric[Sample]):
    def __init__(self, method: str | None = None) -> None:
        self._method = method

    def tally(self) -> Tally[Sample]:
        from pacbound.metrics.histogram import LossTally

        return LossTally(lambda worst, best: Sample(worst.losses(), best.losses(), worst.mean))

    def observed(self, evidence: Sample) -> Observed:
        losses, mean = evidence.worst, evidence.mean
        return Observed(losses.risk if mean is None else mean, losses.samples, losses.errors)

    def bound(self, evidence: Sample, budget: Budget) -> Interval:
        method, lower = self._method_for(evidence.worst), None
        if evidence.best is not None:
            lower = holdout.lower_bound(method, evidence.best, log_deltas(method, budget)[1])
        return Interval(method, _upper(method, evidence.worst, budget), lower)

    def other_bounds(self, evidence: Sample, budget: Budget) -> dict[str, float]:
        losses, used = evidence.worst, self._method_for(evidence.worst)
        return {other: _upper(other, losses, budget) for other in losses.methods if other != used}

    def advice(self, evidence: Sample, budget: Budget, limit: float) -> advice.Advice:
        losses, method = evidence.worst, self._method_for(evidence.worst)
        if not (counts := losses.counts):
            return advice.by_search(losses, lambda other: _upper(method, other, budget), limit)

        def bound_at(samples: int) -> float:
            return _upper(method, Losses.of_counts(advice.resized(counts, samples)), budget)

        return advice.by_scaling(losses.risk, losses.samples, bound_at, limit)

    def _method_for(self, losses: Losses) -> str:
        method = self._method or losses.methods[0]
        if method in losses.methods or (method == "gaffke" and losses.errors is not None):
            return method
        need = "losses that are all 0 or 1" if method == "binomial" else "each loss, not the mean"
        other_way = "" if losses.counts else "give --errors, or "
        raise (UnfitMethodError if losses.counts else InputError)(
            f"--method {method}: it needs {need}; {other_way}use --method {losses.methods[0]}"
        )


def log_deltas(method: str, budget: Budget) -> tuple[float, float]:
    """ln delta for the upper and for the lower bound.

    Hoeffding's textbook form is two-sided as it stands, so it need not halve delta again.
    """
    unhalved = math.log(2) if method == "hoeffding" and budget.is_two_sided else 0.0
    return budget.log_upper + unhalved, budget.log_lower + unhalved


def _upper(method: str, losses: Losses, budget: Budget) -> float:
    return holdout.upper_bound(method, losses, log_deltas(method, budget)[0])
