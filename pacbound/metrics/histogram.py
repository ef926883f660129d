"""Collapses losses to counts of values, in flat memory and whatever their order."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import reduce

from pacbound.bounds.holdout import Losses
from pacbound.examples.example import FINE, ZERO, Example
from pacbound.metrics.metric import Evidence, Tally
from pacbound.numerics.rounding import EXACT

MAX_DISTINCT = 10_000
GRID = 2**14  # A power of two, so that rounding to it is exact.

_add, _multiply = EXACT.add, EXACT.multiply


class Histogram:
    """Counts of values. Past MAX_DISTINCT it keeps them on a grid, rounded to one side."""

    def __init__(self, rounding: Callable[[float], int]) -> None:
        self.counts: dict[float, int] = defaultdict(int)
        self.on_grid = False
        self._rounding = rounding
        self._sum = ZERO

    def add(self, values: Iterable[float], count: int, total: Decimal) -> None:
        """`count` times each of some values, all of which add up to exactly `total`."""
        self._sum = _add(self._sum, total)
        self._count(values, count)
        if not self.on_grid and len(self.counts) > MAX_DISTINCT:
            exact, self.counts, self.on_grid = self.counts, defaultdict(int), True
            for value, times in exact.items():
                self._count([value], times)

    def _count(self, values: Iterable[float], times: int) -> None:
        counts, rounding, on_grid = self.counts, self._rounding, self.on_grid
        for value in values:
            counts[rounding(value * GRID) / GRID if on_grid else value] += times

    @property
    def mean(self) -> float:
        """Of the values as they were, not as they were rounded."""
        return float(FINE.divide(self._sum, sum(self.counts.values())))

    def losses(self) -> Losses:
        if self.on_grid:
            return Losses(sum(self.counts.values()), self.mean, counts=self.counts)
        return Losses.of_counts(self.counts)._replace(risk=self.mean)


class LossTally(Tally[Evidence]):
    """Two histograms: with every missing result as the worst, and as the best."""

    def __init__(self, finish: Callable[[Histogram, Histogram], Evidence]) -> None:
        self._finish = finish
        self._worst, self._best = Histogram(math.ceil), Histogram(math.floor)
        self._clusters: dict[str, tuple[Decimal, Decimal, int]] = {}
        self._cluster_sizes: set[int] = set()

    def add(self, example: Example, count: int) -> None:
        worst, best = _multiply(example.worst, count), _multiply(example.best, count)
        if example.cluster is None:
            self._worst.add([float(example.worst)], count, worst)
            self._best.add([float(example.best)], count, best)
            return
        worst_sum, best_sum, size = self._clusters.get(example.cluster, (ZERO, ZERO, 0))
        self._clusters[example.cluster] = _add(worst_sum, worst), _add(best_sum, best), size + count

    def add_losses(self, losses: list[Decimal]) -> None:
        values, total = list(map(float, losses)), reduce(_add, losses)
        self._worst.add(values, 1, total)
        self._best.add(values, 1, total)

    def evidence(self) -> Evidence | None:
        """Each cluster becomes one example, the mean of its rows."""
        for (worst, best, size), count in Counter(self._clusters.values()).items():
            self.add(Example(FINE.divide(worst, size), FINE.divide(best, size)), count)
            self._cluster_sizes.add(size)
        self._clusters.clear()
        return self._finish(self._worst, self._best) if self._worst.counts else None

    def notices(self) -> list[str]:
        notices = []
        if len(sizes := self._cluster_sizes) > 1:
            notices.append(
                f"The clusters are of unequal sizes, {min(sizes):,} to {max(sizes):,}. Each counts "
                "once, so this is not the risk per row."
            )
        if self._worst.on_grid or self._best.on_grid:
            notices.append(
                f"There are over {MAX_DISTINCT:,} distinct losses, so they were rounded outward to "
                f"a grid. That costs at most 1/{GRID:,} of the range."
            )
        return notices
