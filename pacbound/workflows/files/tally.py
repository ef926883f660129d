"""Collapses outcomes to counts of values, in flat memory and whatever their order."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import reduce

from pacbound.bounds.holdout import Losses
from pacbound.errors import FileError, quoted
from pacbound.numerics.rounding import EXACT
from pacbound.workflows.files.grading import FINE, ZERO
from pacbound.workflows.files.results import Counted, Outcome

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
    def size(self) -> int:
        return sum(self.counts.values())

    @property
    def mean(self) -> float:
        """Of the values as they were, not as they were rounded."""
        return float(FINE.divide(self._sum, self.size))

    def losses(self) -> Losses:
        if self.on_grid:
            return Losses(self.size, self.mean, counts=self.counts)
        return Losses.of_counts(self.counts)._replace(risk=self.mean)


class Tally:
    """The examples of one slice, or of the whole file."""

    def __init__(self) -> None:
        self.worst, self.best = Histogram(math.ceil), Histogram(math.floor)
        self.cluster_sizes: Counter[int] = Counter()
        self._clusters: dict[object, tuple[Decimal, Decimal, int]] = {}

    def add(self, outcome: Outcome, count: int) -> None:
        worst, best = _multiply(outcome.worst, count), _multiply(outcome.best, count)
        if outcome.cluster is None:
            self.worst.add([float(outcome.worst)], count, worst)
            self.best.add([float(outcome.best)], count, best)
            return
        so_far = self._clusters.get(outcome.cluster, (ZERO, ZERO, 0))
        self._clusters[outcome.cluster] = (
            _add(so_far[0], worst),
            _add(so_far[1], best),
            so_far[2] + count,
        )

    def add_known(self, losses: list[Decimal]) -> None:
        values, total = list(map(float, losses)), reduce(_add, losses)
        self.worst.add(values, 1, total)
        self.best.add(values, 1, total)

    def close(self) -> None:
        """Make each cluster one example."""
        for (worst, best, size), count in Counter(self._clusters.values()).items():
            self.add(Outcome(FINE.divide(worst, size), FINE.divide(best, size)), count)
            self.cluster_sizes[size] += count
        self._clusters.clear()


def tally(outcomes: Iterable[Counted], name: str) -> tuple[Tally, dict[str, Tally]]:
    """The tally of all outcomes, and that of each slice."""
    whole = Tally()
    slices: dict[str, Tally] = defaultdict(Tally)
    for counted in outcomes:
        if isinstance(counted, list):
            whole.add_known(counted)
            continue
        outcome, count = counted
        part = None if outcome.slice is None else slices[outcome.slice]
        if not outcome.dropped:
            whole.add(outcome, count)
            if part:
                part.add(outcome, count)
    for key, part in [(None, whole), *slices.items()]:
        part.close()
        if not part.worst.counts:
            what = "every result" if key is None else f"every result of the slice {quoted(key)}"
            raise FileError(f"{name}: {what} is missing, so --missing drop leaves nothing to bound")
    return whole, slices
