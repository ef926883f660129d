"""Recall, precision, specificity and the false-positive rate: the error among some of the rows."""

from collections.abc import Callable
from typing import Literal

from pacbound.examples import ZERO, Example
from pacbound.metrics.histogram import Histogram, LossTally
from pacbound.metrics.mean import Mean
from pacbound.metrics.metric import Evidence, LackingError, Tally

Rows = Literal["positives", "negatives", "predicted positives"]


class Rate(Mean):
    grading = "binary"

    def __init__(self, noun: str, rows: Rows, higher_is_better: bool, method: str | None) -> None:
        super().__init__(method)
        self.noun, self.rows, self.higher_is_better = noun, rows, higher_is_better
        # Which rows a model predicts differs between models, so those rows cannot be paired.
        self.can_pair = self.can_average = rows != "predicted positives"

    def loss_tally(self, finish: Callable[[Histogram, Histogram], Evidence]) -> Tally[Evidence]:
        return _RateTally(self, finish)

    def counts_in(self, example: Example) -> tuple[bool, bool]:
        label, prediction = example.label, example.prediction
        if self.rows != "predicted positives":
            return (is_in := label in (None, "1" if self.rows == "positives" else "0")), is_in
        if prediction is None:  # The wrong class for the one bound, and the right for the other.
            return label != "1", label != "0"
        return prediction == "1", prediction == "1"


class _RateTally(Tally[Evidence]):
    """A missing prediction can decide whether a row counts, so each bound has rows of its own."""

    def __init__(self, rate: Rate, finish: Callable[[Histogram, Histogram], Evidence]) -> None:
        self._rate, self._finish = rate, finish
        self._worst = LossTally(lambda worst, _: worst)
        self._best = LossTally(lambda _, best: best)

    def add(self, example: Example, count: int) -> None:
        in_worst, in_best = self._rate.counts_in(example)
        if in_worst:
            self._worst.add(example, count)
        if in_best:
            self._best.add(example, count)

    def evidence(self) -> Evidence:
        worst, best = self._worst.evidence(), self._best.evidence()
        if worst is None:
            raise LackingError(f"no {self._rate.rows}")
        if best is None:  # Nothing is known of the other side, and one right answer proves nothing.
            best = Histogram(-1)
            best.add([(0.0, 1)], ZERO)
        return self._finish(worst, best)

    def notices(self) -> list[str]:
        return self._worst.notices()
