"""The mean of a loss in [0, 1]: an error rate, or a score or loss that was scaled."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial, reduce
from typing import TYPE_CHECKING, NamedTuple

from pacbound.bounds import holdout
from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import Losses
from pacbound.errors import InputError
from pacbound.messages import Message, Setting
from pacbound.metrics import advice
from pacbound.metrics.metric import Evidence, Feature, Interval, Metric, Observed, Request, Tally
from pacbound.numerics.rounding import EXACT

if TYPE_CHECKING:
    from pacbound.examples import Example
    from pacbound.metrics.histogram import Histogram


#: What is proved for the mean of any loss over rows that are chosen without regard to it.
MEAN_FEATURES = frozenset(
    {Feature.METHOD, Feature.SLICES, Feature.CLUSTERS, Feature.GROUPS, Feature.SEQUENTIAL}
)


class Sample(NamedTuple):
    """Where some losses are unknown, these two enclose them. Without `best`, no lower bound."""

    worst: Losses
    best: Losses | None
    #: The mean to show, where that of `worst` was rounded outward.
    mean: float | None = None


class Mean(Metric[Sample]):
    """Its subclasses are means over some of the rows, and work with clusters and groups too."""

    supports = MEAN_FEATURES | {
        Feature.COUNTS,
        Feature.CONFUSION,
        Feature.STOPPING,
        Feature.POPULATION,
        Feature.JUDGE,
        Feature.PAIRING,
        Feature.WEIGHTS,
    }
    methods: tuple[str, ...] = ("binomial", "gaffke", "kl", "hoeffding")
    can_average = True
    #: What advice calls the rows with a loss of 1.
    bad_rows = "error(s)"

    def __init__(self, method: str | None = None) -> None:
        self._method = method

    def tally(self) -> Tally[Sample]:
        return self.loss_tally(
            lambda worst, best: Sample(worst.losses(), best.losses(), worst.mean)
        )

    def loss_tally(self, finish: "Callable[[Histogram, Histogram], Evidence]") -> Tally[Evidence]:
        """Return a tally of the losses that the mean is over, or of two models' differences."""
        from pacbound.metrics.losses import LossTally

        return LossTally(finish)

    def counts_in(self, example: "Example") -> tuple[bool, bool]:
        """Whether the mean is over this example: for the upper bound, and for the lower."""
        return True, True

    def cluster_loss(self, losses: Sequence[Decimal], times: Sequence[int]) -> Decimal:
        """Return the loss of the one example that a cluster's rows make, each so many times."""
        return EXACT.divide(reduce(EXACT.add, map(EXACT.multiply, losses, times)), sum(times))

    def is_of_errors(self, evidence: Sample) -> bool:
        return evidence.worst.errors is not None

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
        if used == holdout.SEQUENTIAL:
            return {}
        return {other: _upper(other, losses, budget) for other in losses.methods if other != used}

    def advice(self, evidence: Sample, budget: Budget, limit: float) -> advice.Advice:
        losses, method = evidence.worst, self._method_for(evidence.worst)
        bound_of = partial(_upper, method, budget=budget)
        if not losses.counts:
            return advice.by_search(losses, bound_of, limit, counted=(self.rows, self.bad_rows))
        return advice.by_scaling(
            losses.risk,
            losses.samples,
            lambda n: bound_of(advice.grown(losses, n)),
            limit,
            self.rows,
        )

    def _method_for(self, losses: Losses) -> str:
        method = self._method or losses.methods[0]
        if method in (*losses.methods, holdout.SEQUENTIAL):
            return method
        if method == "gaffke" and losses.errors is not None:
            return method
        need = "losses that are all 0 or 1" if method == "binomial" else "each loss, not the mean"
        other_way = "" if losses.counts else Message("give ", Setting("errors"), ", or ")
        fix = Message(other_way, "use ", Setting("method", losses.methods[0]))
        error = InputError(Setting("method", method), f": it needs {need}; ", fix)
        error.depends_on_rows = losses.counts is not None
        raise error


def build(request: Request) -> Mean:
    mean = Mean(request.method)
    if request.name == "mean":  # Counts are of errors, and have no units of their own.
        mean.supports = mean.supports - {Feature.COUNTS, Feature.CONFUSION}
    return mean


def log_deltas(method: str, budget: Budget) -> tuple[float, float]:
    """Return ln delta for the upper and for the lower bound.

    Hoeffding's textbook form is two-sided as it stands, so it need not halve delta again.
    """
    unhalved = math.log(2) if method == "hoeffding" and budget.is_two_sided else 0.0
    return budget.log_upper + unhalved, budget.log_lower + unhalved


def _upper(method: str, losses: Losses, budget: Budget) -> float:
    return holdout.upper_bound(method, losses, log_deltas(method, budget)[0])
