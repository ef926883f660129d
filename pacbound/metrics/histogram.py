"""Collapses losses to counts of values, in flat memory and whatever their order."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import reduce
from typing import TYPE_CHECKING

from pacbound.bounds.holdout import Losses
from pacbound.examples import FINE, ZERO, Example, Run, Scale
from pacbound.metrics.metric import Evidence, Tally
from pacbound.numerics.rounding import EXACT
from pacbound.readers.floats import Floats

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_DISTINCT = 10_000
GRID = 2**14  # A power of two, so that rounding to it is exact.
# A run's numbers were read as the nearest floats, which moves a loss by at most 16 * 2^-53.
_FLOAT_ERROR = 2.0**-48

_add, _multiply = EXACT.add, EXACT.multiply


class Histogram:
    """Counts of values. Past MAX_DISTINCT it keeps them on a grid, rounded to one side."""

    def __init__(self, side: int) -> None:
        self.counts: dict[float, int] = {}
        self.on_grid = False
        self._side = side  # 1 rounds up, and -1 down.
        self._sum = ZERO

    def add(self, counts: Iterable[tuple[float, int]], total: Decimal) -> None:
        """Some values with their counts, which may be negative. They add up to `total`."""
        self._sum = _add(self._sum, total)
        known, rounding = self.counts, math.ceil if self._side > 0 else math.floor
        for value, count in counts:
            key = rounding(value * GRID) / GRID if self.on_grid else value
            if count := count + known.pop(key, 0):
                known[key] = count
        if len(known) > MAX_DISTINCT:
            self.use_grid()

    def use_grid(self) -> None:
        if not self.on_grid:
            exact, self.counts, self.on_grid = self.counts, {}, True
            self.add(exact.items(), ZERO)

    @property
    def mean(self) -> float:
        """Of the values as they were, not as they were rounded."""
        return float(FINE.divide(self._sum, sum(self.counts.values())))

    def losses(self) -> Losses:
        if not self.on_grid:
            return Losses.of_counts(self.counts)._replace(risk=self.mean)
        risk = min(max(self.mean + self._side * _FLOAT_ERROR, 0.0), 1.0)
        return Losses(sum(self.counts.values()), risk, counts=self.counts)

    def copy(self) -> "Histogram":
        twin = Histogram(self._side)
        twin.counts, twin.on_grid, twin._sum = dict(self.counts), self.on_grid, self._sum
        return twin


class LossTally(Tally[Evidence]):
    """Two histograms: with every missing result as the worst, and as the best."""

    def __init__(self, finish: Callable[[Histogram, Histogram], Evidence]) -> None:
        self._finish = finish
        self._worst, self._best = Histogram(1), Histogram(-1)
        self._clusters: dict[str, tuple[Decimal, Decimal, int]] = {}
        self._notices: list[str] = []

    def add(self, example: Example, count: int) -> None:
        worst, best = _multiply(example.worst, count), _multiply(example.best, count)
        if example.cluster is None:
            self._worst.add([(float(example.worst), count)], worst)
            self._best.add([(float(example.best), count)], best)
            return
        worst_sum, best_sum, size = self._clusters.get(example.cluster, (ZERO, ZERO, 0))
        self._clusters[example.cluster] = _add(worst_sum, worst), _add(best_sum, best), size + count

    def add_run(self, run: Run) -> None:
        import numpy as np

        assert run.scale
        if self._worst.on_grid or len(np.unique(run.values)) > MAX_DISTINCT:
            self._worst.use_grid()
            self._best.use_grid()
            self._add_on_grid(run.values, run.scale)
        else:
            self._add_exactly(run.values, run.scale)

    def evidence(self) -> Evidence | None:
        """Each cluster becomes one example, the mean of its rows."""
        worst, best = self._worst.copy(), self._best.copy()
        clusters = Counter(cluster for cluster in self._clusters.values() if cluster[2])
        for (*totals, size), count in clusters.items():
            for histogram, total in zip((worst, best), totals, strict=True):
                mean = FINE.divide(total, size)
                histogram.add([(float(mean), count)], _multiply(mean, count))
        self._notices = _notices({size for *_, size in clusters}, worst.on_grid or best.on_grid)
        return self._finish(worst, best) if worst.counts else None

    def notices(self) -> list[str]:
        return self._notices

    def _add_exactly(self, values: "NDArray[np.floating]", scale: Scale) -> None:
        import numpy as np

        distinct, counts = np.unique(values, return_counts=True)
        losses = scale.losses(map(Decimal, Floats(distinct)))
        total = reduce(_add, map(_multiply, losses, counts.tolist()), ZERO)
        pairs = list(zip(map(float, losses), counts.tolist(), strict=True))
        self._worst.add(pairs, total)
        self._best.add(pairs, total)

    def _add_on_grid(self, values: "NDArray[np.floating]", scale: Scale) -> None:
        import numpy as np

        best, span = float(scale.best), float(EXACT.subtract(scale.worst, scale.best))
        steps = (values.astype(np.float64) - best) / span * GRID
        # So near a point of the grid, the float may lie on another side of it than its decimal.
        error = float(np.finfo(values.dtype).eps) * (abs(best / span) + 1) + _FLOAT_ERROR
        is_near = np.abs(steps - np.rint(steps)) < GRID * error
        self._add_exactly(values[is_near], scale)
        # Multiples of 2^-26 add up exactly, and the rounding of what remains is too small to show.
        others = values[~is_near].astype(np.float64)
        unit = 2.0 ** (math.frexp(abs(best) + abs(span))[1] - 26)
        coarse = np.rint(others / unit) * unit
        exact = _add(Decimal(coarse.sum()), Decimal((others - coarse).sum()))
        total = _multiply(scale.losses([EXACT.divide(exact, len(others) or 1)])[0], len(others))
        below, counts = np.unique(np.floor(steps[~is_near]), return_counts=True)
        for histogram, points in ((self._worst, below + 1), (self._best, below)):
            histogram.add(zip((points / GRID).tolist(), counts.tolist(), strict=True), total)


def _notices(cluster_sizes: set[int], on_grid: bool) -> list[str]:
    notices = []
    if len(cluster_sizes) > 1:
        notices.append(
            f"The clusters are of unequal sizes, {min(cluster_sizes):,} to {max(cluster_sizes):,}. "
            "Each counts once, so this is not the risk per row."
        )
    if on_grid:
        notices.append(
            f"There are over {MAX_DISTINCT:,} distinct losses, so they were rounded outward to a "
            f"grid. That costs at most 1/{GRID:,} of the range."
        )
    return notices
