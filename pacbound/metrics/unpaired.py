"""The difference in a mean between two models that were run on different examples."""

from collections.abc import Sequence

from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import Losses
from pacbound.bounds.two_samples import complement, sum_upper
from pacbound.metrics.groups import Grouped, Groups, sides_of
from pacbound.metrics.mean import Mean
from pacbound.metrics.metric import Interval

#: The groups that the two models' examples are in. Sorted by name, the baseline comes first.
NEW, BASELINE = "new model", "baseline"


class Unpaired(Grouped):
    """Its bounds are in the units of a column whose range is `span` wide."""

    too_few = "results of one model only", "give rows of both"

    def __init__(self, mean: Mean, span: float) -> None:
        super().__init__(mean, "the files")
        self._span = span

    def risk(self, worst: Sequence[Losses], best: Sequence[Losses]) -> float:
        return (worst[1].risk - best[0].risk) * self._span

    def upper(self, worst: Sequence[Losses], best: Sequence[Losses], log_delta: float) -> float:
        return (sum_upper(worst[1], complement(best[0]), log_delta) - 1) * self._span

    def bound(self, evidence: Groups, budget: Budget) -> Interval:
        worst, best = sides_of(evidence)
        lower = -self.upper(worst[::-1], best[::-1], budget.log_lower)
        return Interval("two-sample", self.upper(worst, best, budget.log_upper), lower)
