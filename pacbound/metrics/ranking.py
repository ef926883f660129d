"""Ranks models by a mean, from each one's loss on every independent example."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import permutations
from operator import attrgetter, sub
from typing import NamedTuple

from pacbound import progress
from pacbound.bounds.orderings import holm, log_p_value
from pacbound.examples import ZERO, Example
from pacbound.metrics.histogram import Histogram
from pacbound.metrics.mean import Mean
from pacbound.metrics.metric import LackingError


class ModelLosses(NamedTuple):
    """A model's loss on each example or cluster, with missing results at either extreme."""

    worst: Sequence[float]
    best: Sequence[float]


def losses_of(metric: Mean, columns: Sequence[Sequence[Example]]) -> list[ModelLosses]:
    """`columns` has each model's examples, in one order."""
    single: list[int] = []
    clusters: dict[str, list[int]] = defaultdict(list)
    for index, example in enumerate(columns[0]):
        if metric.counts_in(example)[0]:
            (single if example.cluster is None else clusters[example.cluster]).append(index)
    if not single and not clusters:
        raise LackingError(f"no {metric.rows}")

    def side(column: Sequence[Example], which: str) -> list[float]:
        losses = list(map(attrgetter(which), column))
        of_clusters = (metric.cluster_loss([losses[i] for i in rows]) for rows in clusters.values())
        return list(map(float, [*map(losses.__getitem__, single), *of_clusters]))

    return [ModelLosses(side(column, "worst"), side(column, "best")) for column in columns]


def proved_better(models: Sequence[ModelLosses], log_delta: float) -> set[tuple[int, int]]:
    """The pairs of a winner's and a loser's position. All hold together, but with chance delta."""
    pairs = list(permutations(range(len(models)), 2))
    worst_sums, best_sums = ([sum(one[side]) for one in models] for side in (0, 1))
    log_p_values = dict.fromkeys(pairs, 0.0)
    for done, (first, second) in enumerate(pairs, 1):
        if worst_sums[first] < best_sums[second]:
            differences = Histogram(1)
            differences.add(
                Counter(map(sub, models[first].worst, models[second].best)).items(), ZERO
            )
            log_p_values[first, second] = log_p_value(differences.counts)
        progress.report("Comparing models", done, len(pairs))
    return holm(log_p_values, log_delta)
