"""Keeps numbers for the metrics that need their order: quantiles, AUC and thresholds."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacbound.examples import Batch, Example, widened
from pacbound.metrics.metric import LackingError, Tally

Floats = NDArray[np.float64]


class Values(NamedTuple):
    #: In rising order, each as the float that is nearest to what was written.
    known: Floats
    missing: int

    @property
    def size(self) -> int:
        return len(self.known) + self.missing

    def with_missing_at(self, extreme: float) -> Floats:
        """Return all of them in rising order, with plus or minus infinity for the missing ones."""
        filled = np.full(self.missing, extreme)
        return np.concatenate([self.known, filled] if extreme > 0 else [filled, self.known])


class ValueTally(Tally[Values]):
    def __init__(self) -> None:
        self._counts: Counter[float] = Counter()
        self._arrays: list[Floats] = []
        self._missing = 0

    def add(self, example: Example, count: int) -> None:
        if example.value is None:
            self._missing += count
        else:
            self._counts[float(example.value)] += count

    def add_batch(self, batch: Batch) -> None:
        if batch.values is None:
            self.add(batch.like, batch.size)
        else:
            self._arrays.append(widened(batch.values))

    def evidence(self) -> Values | None:
        values, counts = np.array(list(self._counts)), np.array(list(self._counts.values()), int)
        known = np.sort(np.concatenate([*self._arrays, np.repeat(values, counts.clip(0))]))
        if (counts < 0).any():
            starts = np.searchsorted(known, values[counts < 0])
            taken = zip(starts, counts[counts < 0], strict=True)
            known = np.delete(
                known, np.concatenate([np.arange(i, i - count) for i, count in taken])
            )
        return Values(known, self._missing) if len(known) or self._missing else None


class Scores(NamedTuple):
    positives: Values
    negatives: Values


class ScoreTally(Tally[Scores]):
    """The scores of each class. A row whose label is unknown counts against both."""

    def __init__(self, need_negatives: bool = True) -> None:
        self._classes = {"1": ValueTally(), "0": ValueTally()}
        self._need_negatives = need_negatives

    def add(self, example: Example, count: int) -> None:
        for label in [example.label] if example.label else self._classes:
            self._classes[label].add(example, count)

    def add_batch(self, batch: Batch) -> None:
        for label in [batch.like.label] if batch.like.label else self._classes:
            self._classes[label].add_batch(batch)

    def evidence(self) -> Scores:
        positives, negatives = (tally.evidence() for tally in self._classes.values())
        if not positives or (self._need_negatives and not negatives):
            raise LackingError("no negatives" if positives else "no positives")
        return Scores(positives, negatives or Values(np.empty(0), 0))
