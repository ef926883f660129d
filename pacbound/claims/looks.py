"""Looks at a sequential bound after every example, to stop at the first verdict or to draw it."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace

from pacbound import progress
from pacbound.claims.claim import Claim
from pacbound.claims.doubts import DoubtError
from pacbound.errors import FileError
from pacbound.examples import ONE, Example, Run
from pacbound.metrics.mean import Mean, Sample
from pacbound.metrics.summary import Summary
from pacbound.numerics.betting import Wealth
from pacbound.numerics.rounding import EXACT
from pacbound.results.certificate import Certificate
from pacbound.results.chart import Chart, Series
from pacbound.rows.stream import Examples

# In fewer rows than this, predictions may share no value with the labels by chance.
_ENOUGH_TO_CHECK = 100
_SECONDS_BETWEEN_REPORTS = 0.25


class Looks:
    def __init__(self, claim: Claim, metric: Mean, examples: Examples, draws: bool) -> None:
        self._claim, self._metric, self._examples = claim, metric, examples
        self._summary = Summary(metric.tally, examples.name)
        self._rows = self._drawn_at = 0
        self._next_report = 0.0
        self._history: list[Sample] | None = [] if draws else None

    def certificate(self, certify: Callable[[Summary[Sample]], Certificate]) -> Certificate:
        """That of all the examples; or of a live reading, that of its first verdict."""
        with closing(self._examples):
            record = self._first_verdict(certify)
        if record is None:
            self._summary.take_stock()
            record = certify(self._summary)
        return record if self._history is None else replace(record, chart=self._chart(record))

    def _first_verdict(
        self, certify: Callable[[Summary[Sample]], Certificate]
    ) -> Certificate | None:
        """Reads to the end if there is none. A pass that rests on a doubt is not one yet."""
        not_before = 0
        for _ in self._rows_near_a_verdict():
            if self._rows < not_before or not self._has_verdict():
                continue
            try:
                self._examples.check_so_far()
            except FileError:
                if self._rows >= _ENOUGH_TO_CHECK:
                    raise
                continue
            try:
                record = certify(self._summary)
            except DoubtError as error:
                if error.doubt.kind == "hidden-repeats":  # No further row can settle that.
                    raise
                not_before = self._rows + self._rows // 100  # Trying out a doubt takes time.
                continue
            notice = (
                f"The reading stopped at the first verdict, after {record.samples:,} "
                f"{self._claim.rows}. They stand for the rest only if the order is random."
            )
            return replace(record, notices=[*record.notices, notice])
        return None

    def _rows_near_a_verdict(self) -> Iterator[None]:
        """Finding a bound takes a search, but the wealth at the limit takes a few additions."""
        budget, limit = self._claim.budget, self._claim.limit
        loss = max(limit.loss, 1e-300) if limit else 0.5
        below = Wealth(loss, 1 - loss, budget.log_upper)
        above = Wealth(1 - loss, loss, budget.log_lower)
        for counted in self._examples.shape.watching(self._examples.in_order()):
            assert not isinstance(counted, Run)
            self._summary.add(counted)
            if not self._add(counted[0], below, above):
                continue
            self._rows += 1
            self._show()
            if self._examples.reading.is_live and (
                below.is_near_target() or above.is_near_target()
            ):
                yield

    def _add(self, example: Example, below: Wealth, above: Wealth) -> bool:
        """Whether the example bears on either bound."""
        in_worst, in_best = (False, False) if example.dropped else self._metric.counts_in(example)
        if in_worst:
            below.add((float(example.worst), float(EXACT.subtract(ONE, example.worst))))
        if in_best:
            above.add((float(EXACT.subtract(ONE, example.best)), float(example.best)))
        return in_worst or in_best

    def _so_far(self) -> Sample | None:
        with suppress(FileError):  # Only the lower bound may have had a row yet.
            self._summary.take_stock()
            return self._summary.whole
        return None

    def _has_verdict(self) -> bool:
        limit, sample = self._claim.limit, self._so_far()
        if limit is None or sample is None:
            return False
        return limit.verdict(self._metric.bound(sample, self._claim.budget)) != "inconclusive"

    def _show(self) -> None:
        if self._history is not None and self._rows > self._drawn_at * 1.02:
            self._history += filter(None, [self._so_far()])
            self._drawn_at = self._rows
        if progress.is_watched() and time.monotonic() >= self._next_report:
            if sample := self._so_far():
                claim, units = self._claim, self._claim.units
                bound = units.show_bound(self._metric.bound(sample, claim.budget).upper)
                note = f"{self._rows:,} {claim.rows}: {units.side} {bound}"
                note += f", limit {units.show_limit(claim.limit.loss)}" if claim.limit else ""
                progress.report("Evaluating", self._rows, None, note)
            self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS

    def _chart(self, record: Certificate) -> Chart:
        samples, units = [*(self._history or ()), self._summary.whole], record.units
        intervals = [self._metric.bound(sample, self._claim.budget) for sample in samples]
        curves = {
            units.side: [interval.upper for interval in intervals],
            units.other_side: [interval.lower or 0.0 for interval in intervals],
            "observed": [sample.worst.risk for sample in samples],
        }
        sizes = [sample.worst.samples for sample in samples]
        series = [Series(name, sizes, list(map(units.convert, y))) for name, y in curves.items()]
        # The first bounds span the whole range, and would flatten the last ones.
        ends = [y[-1] for y in curves.values()] + ([] if record.limit is None else [record.limit])
        room = 2 * (max(ends) - min(ends))
        shown = map(units.convert, (max(min(ends) - room, 0), min(max(ends) + room, 1)))
        low, high = sorted(shown)
        levels = [] if record.limit is None else [("limit", units.convert(record.limit))]
        x_label, y_label = f"{self._claim.rows} so far", str(record.metric)
        return Chart(x_label, y_label, series, levels, percent=units.percent, y_range=(low, high))
