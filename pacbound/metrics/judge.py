"""A mean that trusted grades measure on a few rows, with the help of a judge's scores on all.

This is prediction-powered inference (Angelopoulos et al. 2023). The true loss is the judge's mean
loss, measured on the other rows, plus the amount by which the trusted loss exceeds the judge's,
measured on the graded rows. That holds for any judge, however biased.
"""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import Losses
from pacbound.bounds.two_samples import complement, is_proved_below, sum_upper
from pacbound.errors import FileError
from pacbound.examples import ONE, ZERO, Example
from pacbound.metrics import advice
from pacbound.metrics.mean import Mean, Sample
from pacbound.metrics.metric import Interval, LackingError, Metric, Observed, Tally
from pacbound.numerics.rounding import EXACT

_LOG_BY_CHANCE = math.log(1e-6)


class Grades(NamedTuple):
    #: On the graded rows: the trusted loss, the judge's, and (trusted - judge's + 1) / 2.
    trusted: Sample
    judge_on_graded: Sample
    correction: Sample
    #: The judge's loss on the other rows, if there are any, and on all rows.
    judge_on_others: Sample | None
    judge: Sample


class Judged(Metric[Grades]):
    def tally(self) -> Tally[Grades]:
        return _GradeTally()

    def assumptions(self) -> list[str]:
        return [
            "The rows with a trusted grade were picked at random, whatever their content and the "
            "judge's score. The judge was not tuned on them."
        ]

    def observed(self, evidence: Grades) -> Observed:
        if evidence.judge_on_others is None:
            return Mean().observed(evidence.trusted)
        risk = 2 * evidence.correction.worst.risk - 1 + evidence.judge_on_others.worst.risk
        return Observed(_clipped(risk), evidence.judge.worst.samples)

    def bound(self, evidence: Grades, budget: Budget) -> Interval:
        correction, others = evidence.correction, evidence.judge_on_others
        if others is None:
            return Mean().bound(evidence.trusted, budget)
        _check_random(evidence.judge_on_graded, others)
        assert correction.best and others.best
        upper = _upper([correction.worst, others.worst], budget.log_upper)
        lower = 1 - _upper([complement(correction.best), complement(others.best)], budget.log_lower)
        return Interval("two-sample", upper, lower)

    def advice(self, evidence: Grades, budget: Budget, limit: float) -> advice.Advice:
        if evidence.judge_on_others is None:
            return Mean().advice(evidence.trusted, budget, limit)
        parts = evidence.correction.worst, evidence.judge_on_others.worst
        graded = parts[0].samples

        def bound_at(size: int) -> float:
            grown = [advice.grown(one, max(one.samples * size // graded, 1)) for one in parts]
            return _upper(grown, budget.log_upper)

        rows = "trusted grades, and the other rows in proportion,"
        return advice.by_scaling(self.observed(evidence).risk, graded, bound_at, limit, rows)


def _upper(parts: Sequence[Losses], log_delta: float) -> float:
    return _clipped(sum_upper(parts[0], parts[1], log_delta, weight=2) - 1)


def _halved_excess(trusted: Decimal, judge: Decimal) -> Decimal:
    """Return the trusted loss less the judge's, scaled to lie between 0 and 1."""
    return EXACT.divide(EXACT.add(EXACT.subtract(trusted, judge), 1), 2)


def _clipped(risk: float) -> float:
    return min(max(risk, 0.0), 1.0)


def _check_random(graded: Sample, others: Sample) -> None:
    """Rows that were picked at random look to the judge like the others."""
    for one, other in ((graded, others), (others, graded)):
        if is_proved_below(one.worst, other.worst, _LOG_BY_CHANCE):
            raise FileError(
                f"the judge scores the {graded.worst.samples:,} rows with a trusted grade "
                f"{'better' if one is graded else 'worse'} than the others by more than chance "
                "allows, so they were not picked at random; grade a random subset of all rows"
            )


class _GradeTally(Tally[Grades]):
    def __init__(self) -> None:
        self._trusted, self._on_graded, self._correction, self._on_others, self._judge = (
            Mean().tally() for _ in Grades._fields
        )

    def add(self, example: Example, count: int) -> None:
        judge = Example(*(example.baseline or (ONE, ZERO)))
        self._judge.add(judge, count)
        if example.value is None:
            self._on_others.add(judge, count)
        # A row that a doubt supposes may have been of either kind, so it counts as both.
        if example.value is not None or example.baseline is None:
            # Blanks may fall on graded rows alone, so there too a missing score of the judge's
            # counts against each bound. It is subtracted here, so its best case is the worst.
            worst = _halved_excess(example.worst, judge.best)
            best = _halved_excess(example.best, judge.worst)
            self._trusted.add(example, count)
            if example.baseline and not example.doubted:  # Supposed rows show nothing of the pick.
                self._on_graded.add(judge, count)
            self._correction.add(Example(worst, best), count)

    def evidence(self) -> Grades | None:
        trusted, on_graded = self._trusted.evidence(), self._on_graded.evidence()
        correction, judge = self._correction.evidence(), self._judge.evidence()
        if judge is None:
            return None
        if not (trusted and on_graded and correction):
            raise LackingError("no trusted grade", "grade a random subset of them")
        return Grades(trusted, on_graded, correction, self._on_others.evidence(), judge)

    def notices(self) -> list[str]:
        return self._judge.notices() or self._correction.notices()
