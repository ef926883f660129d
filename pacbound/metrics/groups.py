"""A mean in each of several independent groups: the average over them, or the largest gap."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import permutations

from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import Losses
from pacbound.bounds.two_samples import bound_at, complement, sum_upper, surprises
from pacbound.errors import quoted
from pacbound.examples import Batch, Example
from pacbound.messages import Message, Setting
from pacbound.metrics import advice
from pacbound.metrics.mean import Mean, Sample
from pacbound.metrics.metric import Interval, LackingError, Metric, Observed, Tally
from pacbound.numerics.kl import kl_lower, kl_upper

Groups = Mapping[str, Sample]


class Grouped(Metric[Groups]):
    most_groups = 10_000
    #: What is lacking where there are not two groups, and the fix.
    too_few = "fewer than two groups", "give rows of at least two"

    def __init__(self, mean: Mean, column: str | None) -> None:
        """Without a column, the groups are the classes among the labels."""
        self.mean = mean
        self.column = column
        self.noun = mean.noun
        self.rows = mean.rows
        self.grading = mean.grading
        self.higher_is_better = mean.higher_is_better
        self.can_average = mean.can_average

    def assumptions(self) -> list[str]:
        groups = "classes" if self.column is None else f"groups of {self.column}"
        return [f"The {groups} are independent of each other: no example is in two, in any form."]

    def tally(self) -> Tally[Groups]:
        return _GroupTally(self)

    def risk(self, worst: Sequence[Losses], best: Sequence[Losses]) -> float:
        raise NotImplementedError

    def upper(self, worst: Sequence[Losses], best: Sequence[Losses], log_delta: float) -> float:
        raise NotImplementedError

    def observed(self, evidence: Groups) -> Observed:
        worst, best = sides_of(evidence)
        parts = {name: self.mean.observed(evidence[name]) for name in sorted(evidence)}
        return Observed(self.risk(worst, best), sum(one.samples for one in worst), groups=parts)

    def advice(self, evidence: Groups, budget: Budget, limit: float) -> advice.Advice:
        name = min(evidence, key=lambda name: evidence[name].worst.samples)
        fewest, sides = evidence[name].worst.samples, sides_of(evidence)

        def bound_at(size: int) -> float:
            worst, best = (
                [advice.grown(one, max(one.samples * size // fewest, 1)) for one in side]
                for side in sides
            )
            return self.upper(worst, best, budget.log_upper)

        rows = f"{self.rows} in {quoted(name)}, which has {fewest:,}, and the rest in proportion,"
        return advice.by_scaling(self.risk(*sides), fewest, bound_at, limit, rows)

    def _seen(self, evidence: Groups | None) -> str:
        groups = "classes" if self.column is None else f"groups of {self.column}"
        return self.seen(len(evidence) if evidence else None, groups)


class Macro(Grouped):
    def scope(self, evidence: Groups | None) -> str:
        return f"averaged over {self._seen(evidence)}"

    def risk(self, worst: Sequence[Losses], best: Sequence[Losses]) -> float:
        return math.fsum(losses.risk for losses in worst) / len(worst)

    def upper(self, worst: Sequence[Losses], best: Sequence[Losses], log_delta: float) -> float:
        if len(worst) == 2:
            return sum_upper(worst[0], worst[1], log_delta) / 2
        return kl_upper(self.risk(worst, best), -log_delta / _worth(worst))

    def bound(self, evidence: Groups, budget: Budget) -> Interval:
        worst, best = sides_of(evidence)
        upper = self.upper(worst, best, budget.log_upper)
        if len(best) == 2:
            lower = 1 - sum_upper(complement(best[0]), complement(best[1]), budget.log_lower) / 2
            return Interval("two-sample", upper, lower)
        return Interval(
            "kl", upper, kl_lower(self.risk(best, best), -budget.log_lower / _worth(best))
        )


class Gap(Grouped):
    most_groups = 50

    def __init__(self, mean: Mean, column: str) -> None:
        super().__init__(mean, column)
        self.higher_is_better = False

    def scope(self, evidence: Groups | None) -> str:
        return f"between any two of {self._seen(evidence)}"

    def risk(self, worst: Sequence[Losses], best: Sequence[Losses]) -> float:
        return max(worst[i].risk - best[j].risk for i, j in permutations(range(len(worst)), 2))

    def upper(self, worst: Sequence[Losses], best: Sequence[Losses], log_delta: float) -> float:
        """One fixed pair has the true gap, so each pair may have the whole delta."""
        return _extreme_difference(worst, best, log_delta, 1)

    def bound(self, evidence: Groups, budget: Budget) -> Interval:
        worst, best = sides_of(evidence)
        log_each = budget.log_lower - math.log(len(worst) * (len(worst) - 1))
        # If one group is proved to be below another, the gap is at least that.
        lower = -_extreme_difference(worst, best, log_each, -1)
        return Interval("two-sample", self.upper(worst, best, budget.log_upper), lower + 0.0)


def sides_of(evidence: Groups) -> tuple[list[Losses], list[Losses]]:
    samples = [evidence[name] for name in sorted(evidence)]
    return [one.worst for one in samples], [one.best or one.worst for one in samples]


def _worth(groups: Sequence[Losses]) -> int:
    """Chernoff's bound holds for the average as if every group were as small as the smallest."""
    return len(groups) * min(losses.samples for losses in groups)


def _extreme_difference(
    worst: Sequence[Losses], best: Sequence[Losses], log_delta: float, side: int
) -> float:
    """Of 0 and each ordered pair's upper bound on its difference: the largest, or for -1 the least.

    A pair is searched only if coarse bounds, which all pairs share, do not rule it out.
    """
    samples = [*worst, *map(complement, best)]

    @cache
    def coarse(index: int, step: int) -> float:
        return bound_at(samples[index], 1.2**step)

    def rounded(index: int, surprise: float) -> float:
        """A sample's bound at a level that is rounded to this side."""
        return coarse(index, side * math.ceil(side * math.log(surprise, 1.2)))

    def reach(i: int, j: int) -> float:
        """On side 1 the pair's sum is at most this, and on side -1 at least this."""
        first, second = surprises(samples[i].samples, samples[j].samples, log_delta)
        shares = [(n, 9 - n if side > 0 else 8 - n) for n in range(1, 9 if side > 0 else 8)]
        return max(rounded(i, first * x / 8) + rounded(j, second * y / 8) for x, y in shares)

    pairs = [(i, len(worst) + j) for i, j in permutations(range(len(worst)), 2)]
    extreme = 1.0
    for signed, (i, j) in sorted(((side * reach(*pair), pair) for pair in pairs), reverse=True):
        if signed <= side * extreme:
            break
        extreme = side * max(side * extreme, side * sum_upper(samples[i], samples[j], log_delta))
    return extreme - 1


class _GroupTally(Tally[Groups]):
    """A result whose group is unknown counts in every group."""

    def __init__(self, metric: Grouped) -> None:
        self._metric = metric
        self._groups: dict[str, Tally[Sample]] = defaultdict(metric.mean.tally)

    def add(self, example: Example, count: int) -> None:
        for tally in self._tallies_of(example):
            tally.add(example, count)

    def add_batch(self, batch: Batch) -> None:
        for tally in self._tallies_of(batch.like):
            tally.add_batch(batch)

    def see_dropped(self, example: Example) -> None:
        self._tallies_of(example)

    def _tallies_of(self, example: Example) -> list[Tally[Sample]]:
        """Return the tally of an example's group, which from then on must have results."""
        group = example.group if self._metric.column else example.label
        if group is None:
            return list(self._groups.values())
        tally = self._groups[group]
        if len(self._groups) > self._metric.most_groups:
            raise LackingError(f"over {self._metric.most_groups:,} groups", "merge some of them")
        return [tally]

    def evidence(self) -> Groups:
        groups = {}
        for name, tally in self._groups.items():
            try:
                if (sample := tally.evidence()) is None:
                    raise LackingError("no result")
                groups[name] = sample
            except LackingError as lack:
                leave_out = Message("leave that group out of the claim with ", Setting("where"))
                fix = lack.fix or Message(leave_out, ", or merge it with another")
                raise LackingError(f"{lack.what} in the group {quoted(name)}", fix) from None
        if len(groups) < 2:
            raise LackingError(*self._metric.too_few)
        return groups

    def notices(self) -> list[str]:
        return list({text: None for tally in self._groups.values() for text in tally.notices()})[:3]
