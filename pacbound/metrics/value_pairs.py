"""Keeps two models' numbers on the same rows, for the metrics that need their order."""

import math
from collections import Counter
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from pacbound.bounds.paired_values import PairedValues
from pacbound.examples import Batch, Example, widened
from pacbound.metrics.metric import Tally
from pacbound.metrics.values import Counts, Floats, grown_counts

#: Stands for a missing value while rows are compared, since NaN does not equal itself.
_MISSING = math.inf


class ValuePairs(NamedTuple):
    """The new model's and the baseline's number in each row. A missing one is NaN."""

    new: Floats
    old: Floats
    counts: Counts

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    def negated(self) -> "ValuePairs":
        return ValuePairs(-self.new, -self.old, self.counts)

    def grown(self, factor: float) -> "ValuePairs":
        """Return about the same rows, so many times as often."""
        return self._replace(counts=grown_counts(self.counts, factor))

    def for_bounds(self) -> PairedValues:
        return PairedValues(self.new, self.old, None if (self.counts == 1).all() else self.counts)


class ValuePairTally(Tally[ValuePairs]):
    def __init__(self) -> None:
        self._counts: Counter[tuple[float, float]] = Counter()
        self._arrays: list[Floats] = []

    def add(self, example: Example, count: int) -> None:
        old = example.rival.value if example.rival else None
        self._counts[_as_float(example.value), _as_float(old)] += count

    def add_batch(self, batch: Batch) -> None:
        if batch.values is None or batch.rival_values is None:
            self.add(batch.like, batch.size)
        else:
            pairs = np.column_stack([widened(batch.values), widened(batch.rival_values)])
            self._arrays.append(np.where(np.isnan(pairs), _MISSING, pairs))

    def evidence(self) -> ValuePairs | None:
        counted = np.array(list(self._counts), np.float64).reshape(-1, 2)
        pairs = np.concatenate([counted, *self._arrays])
        counts = np.ones(len(pairs), np.int64)
        counts[: len(counted)] = list(self._counts.values())
        if (counts < 0).any():  # A doubt takes rows away, which may be among the arrays'.
            pairs, places = np.unique(pairs, axis=0, return_inverse=True)
            totals = np.zeros(len(pairs), np.int64)
            np.add.at(totals, places.ravel(), counts)
            counts = totals
        if not counts.any():
            return None
        new, old = np.where(pairs == _MISSING, np.nan, pairs)[counts > 0].T
        return ValuePairs(new, old, counts[counts > 0])


def _as_float(value: Decimal | None) -> float:
    return _MISSING if value is None else float(value)
