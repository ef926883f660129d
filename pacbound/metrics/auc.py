"""AUC. Its loss is the share of (positive, negative) pairs in the wrong order; a tie is half."""

import math
from operator import mul
from typing import NamedTuple

import numpy as np

from pacbound.bounds import ranking
from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import Losses
from pacbound.examples import FINE, Batch, Example
from pacbound.metrics import advice
from pacbound.metrics.histogram import Histogram
from pacbound.metrics.metric import Feature, Interval, Metric, Observed, Request, Tally
from pacbound.metrics.values import Scores, ScoreTally


class Pairs(NamedTuple):
    """For each example of the smaller class, its share of wrong pairs: at worst and at best."""

    worst: Losses
    best: Losses
    larger: int
    smaller_class: str


class Auc(Metric[Pairs]):
    noun = "AUC"
    grading = "ranked"
    higher_is_better = True
    supports = frozenset({Feature.SLICES})

    def tally(self) -> Tally[Pairs]:
        return _PairTally()

    def observed(self, evidence: Pairs) -> Observed:
        return Observed(evidence.worst.risk, evidence.worst.samples + evidence.larger)

    def bound(self, evidence: Pairs, budget: Budget) -> Interval:
        is_lopsided = ranking.is_lopsided(evidence.worst.samples, evidence.larger)
        return Interval(
            "two-step" if is_lopsided else "kl",
            ranking.wrong_pairs_upper(evidence.worst, evidence.larger, budget.log_upper),
            ranking.wrong_pairs_lower(evidence.best, evidence.larger, budget.log_lower),
        )

    def advice(self, evidence: Pairs, budget: Budget, limit: float) -> advice.Advice:
        losses = evidence.worst

        def bound_at(size: int) -> float:
            larger = evidence.larger * size // losses.samples
            return ranking.wrong_pairs_upper(advice.grown(losses, size), larger, budget.log_upper)

        rows = f"{evidence.smaller_class}, with the other class in proportion,"
        return advice.by_scaling(losses.risk, losses.samples, bound_at, limit, rows)


def build(request: Request) -> Auc:
    return Auc()


class _PairTally(Tally[Pairs]):
    def __init__(self) -> None:
        self._scores = ScoreTally()

    def add(self, example: Example, count: int) -> None:
        self._scores.add(example, count)

    def add_batch(self, batch: Batch) -> None:
        self._scores.add_batch(batch)

    def evidence(self) -> Pairs:
        scores = self._scores.evidence()
        positives, negatives = scores.positives.size, scores.negatives.size
        smaller_class = "positives" if positives <= negatives else "negatives"
        return Pairs(
            _losses(scores, 1), _losses(scores, -1), max(positives, negatives), smaller_class
        )


def _losses(scores: Scores, side: int) -> Losses:
    """On side 1 a missing score is the lowest on a positive, and the highest on a negative."""
    few = scores.positives.with_missing_at(-side * math.inf)
    many = scores.negatives.with_missing_at(side * math.inf)
    if few.size > many.size:  # Negating the scores swaps the parts of the two classes.
        few, many = many.negated(), few.negated()
    # Twice the wrong pairs of each example, which is a whole number although ties count half.
    pairs = 2 * many.size
    twice = pairs - many.before(few.values) - many.before(few.values, "right")
    # They fall as the scores rise, so equal ones stand together.
    starts = np.flatnonzero(np.diff(twice, prepend=-1))[::-1]
    distinct = twice[starts].tolist()
    counts = np.add.reduceat(few.each_count(), starts[::-1])[::-1].tolist()
    total = sum(map(mul, distinct, counts))  # It may not fit in 64 bits.
    if not ranking.is_lopsided(few.size, many.size):
        return Losses(few.size, total / (pairs * few.size))
    histogram = Histogram(side)
    shares = [wrong / pairs for wrong in distinct]
    histogram.add(zip(shares, counts, strict=True), FINE.divide(total, pairs))
    return histogram.losses()
