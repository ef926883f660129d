"""Looks at a sequential bound as the rows come, to stop at the first verdict or to draw it."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from typing import cast

from pacbound import progress
from pacbound.checks.lookout import Lookout
from pacbound.checks.row_order import with_order_checked
from pacbound.claims.claim import Claim
from pacbound.claims.proof import Proof
from pacbound.claims.weighing import DoubtError, require_pass_survives_doubts
from pacbound.doubts import RowsRepeated, RowsWithoutId, Unknown
from pacbound.errors import FileError
from pacbound.metrics.mean import Mean, Sample
from pacbound.metrics.summary import Summary
from pacbound.results.account import Account
from pacbound.results.certificate import Certificate
from pacbound.results.chart import Chart, Series
from pacbound.rows.block import Block
from pacbound.rows.commonest import LabelCounter
from pacbound.rows.reading import Reading
from pacbound.rows.result_files import ResultFiles
from pacbound.rows.stepwise import StepwiseReading

#: Gives the proof that the rows so far make.
Prover = Callable[[Reading, Summary[object], Account], Proof[Certificate]]

# In fewer rows than this, predictions may share no value with the labels by chance.
_ENOUGH_TO_CHECK = 100
#: Past so many rows with a repeated or absent id, trying out the doubt is slow, and is done seldom.
_MANY_ROWS_IN_DOUBT = 2000
_SECONDS_BETWEEN_REPORTS = 0.25
#: The picture has a point each time that the rows have grown by this factor.
_GROWTH_BETWEEN_POINTS = 1.02


class Looks:
    def __init__(
        self, claim: Claim, metric: Mean, results: ResultFiles, labels: LabelCounter, draws: bool
    ) -> None:
        self._claim = claim
        self._metric = metric
        self._labels = labels
        self._reading = StepwiseReading(results, self._rows_until_next_look)
        self._summary = Summary(metric.tally, results.name)
        self._lookout = Lookout(metric, claim.budget, claim.limit.loss if claim.limit else 0.5)
        self._is_look_due = False
        #: Trying out a doubt takes time, so after one has stopped a pass, some rows go unlooked at.
        self._no_look_before = 0
        self._history: list[Sample] | None = [] if draws else None
        self._next_point = 1
        self._next_report = 0.0

    def proof(self, prove: Prover) -> Proof[Certificate]:
        """Return the proof of the first verdict if the reading may stop, or else of all rows."""
        with closing(self._reading.first):
            proof = self._first_verdict(prove)
        if proof is None:
            self._summary.take_stock()
            proof = self._proved(prove, self._reading.account())
        if self._history is None:
            return proof
        return proof._replace(record=replace(proof.record, chart=self._chart(proof.record)))

    def _first_verdict(self, prove: Prover) -> Proof[Certificate] | None:
        """Read to the end if there is none. A pass that rests on a doubt is not one yet."""
        for block in self._reading.blocks():
            for batch in self._labels.counting(block.batches()):
                self._summary.add(batch)
            self._show()
            if not (self._is_look_due and self._has_verdict() and self._are_columns_right()):
                continue
            proof = self._proved(prove, self._reading.account_so_far())
            if self._survives_doubts(proof):
                return self._stopped(proof)
            rows = self._lookout.rows
            is_costly = _rows_in_doubt(proof.account) > _MANY_ROWS_IN_DOUBT
            self._no_look_before = rows + rows // (4 if is_costly else 100)
        return None

    def _rows_until_next_look(self, block: Block) -> int:
        rows = self._lookout.rows
        is_looking = self._reading.options.is_live and rows + 1 >= self._no_look_before
        most = block.size
        if rows + 1 < self._no_look_before:
            most = min(most, self._no_look_before - rows - 1)
        if self._history is not None:
            most = min(most, self._next_point - rows)
        block = block.take(range(most)) if most < block.size else block
        taken, self._is_look_due = self._lookout.advance(block, is_looking)
        return taken

    def _proved(self, prove: Prover, account: Account) -> Proof[Certificate]:
        return prove(self._reading, cast(Summary[object], self._summary), account)

    def _are_columns_right(self) -> bool:
        """Make the checks that the end of the rows would, and refuse once there are enough rows."""
        try:
            self._reading.first.check_so_far()
        except FileError:
            if self._lookout.rows >= _ENOUGH_TO_CHECK:
                raise
            return False
        return True

    def _survives_doubts(self, proof: Proof[Certificate]) -> bool:
        try:
            require_pass_survives_doubts(proof)
        except DoubtError as error:
            if error.doubt.kind == "hidden-repeats" and isinstance(error.doubt.effect, Unknown):
                raise  # No further row can settle that.
            return False
        return True

    def _stopped(self, proof: Proof[Certificate]) -> Proof[Certificate]:
        record, account = proof.record, proof.account
        notice = (
            f"The reading stopped at the first verdict, after {record.samples:,} "
            f"{self._claim.rows}. They stand for the rest only if the order is random."
        )
        if record.verdict == "pass" and self._reading.has_rest_at_hand:
            account = with_order_checked(
                account, self._claim, self._metric, self._summary, self._reading
            )
        return proof._replace(
            record=replace(record, notices=[*record.notices, notice]),
            account=account._replace(sources=self._reading.sources()),
        )

    def _so_far(self) -> Sample | None:
        with suppress(FileError):  # Only the lower bound may have had a row yet.
            self._summary.take_stock()
            return self._summary.whole
        return None

    def _has_verdict(self) -> bool:
        if (sample := self._so_far()) is None:
            return False
        return self._claim.verdict(self._metric.bound(sample, self._claim.budget)) in (
            "pass",
            "fail",
        )

    def _show(self) -> None:
        """Keep a point for the picture, and report the progress, if either is due."""
        rows = self._lookout.rows
        if self._history is not None and rows >= self._next_point:
            self._history += filter(None, [self._so_far()])
            self._next_point = int(rows * _GROWTH_BETWEEN_POINTS) + 1
        if not progress.is_watched() or time.monotonic() < self._next_report:
            return
        if sample := self._so_far():
            claim, units = self._claim, self._claim.units
            bound = units.show_bound(self._metric.bound(sample, claim.budget).upper)
            note = f"{rows:,} {claim.rows}: {units.side} {bound}"
            if claim.limit:
                note += f", limit {units.show_limit(claim.limit.loss)}"
            progress.report("Evaluating", rows, None, note)
        self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS

    def _chart(self, record: Certificate) -> Chart:
        samples = [*(self._history or ()), self._summary.whole]
        units = record.units
        intervals = [self._metric.bound(sample, self._claim.budget) for sample in samples]
        curves = {
            units.side: [interval.upper for interval in intervals],
            units.other_side: [interval.lower or 0.0 for interval in intervals],
            "observed": [sample.worst.risk for sample in samples],
        }
        sizes = [sample.worst.samples for sample in samples]
        series = [Series(name, sizes, list(map(units.convert, y))) for name, y in curves.items()]
        limits = [] if record.limit is None else [record.limit]
        # The first bounds span the whole range, and would flatten the last ones.
        ends = [*(curve[-1] for curve in curves.values()), *limits]
        room = 2 * (max(ends) - min(ends))
        low, high = sorted(map(units.convert, (max(min(ends) - room, 0), min(max(ends) + room, 1))))
        levels = [("limit", units.convert(limit)) for limit in limits]
        x_label = f"{self._claim.rows} so far"
        return Chart(
            x_label, str(record.metric), series, levels, percent=units.percent, y_range=(low, high)
        )


def _rows_in_doubt(account: Account) -> int:
    effects = [doubt.effect for doubt in account.doubts]
    repeated = [
        len(group) for one in effects if isinstance(one, RowsRepeated) for group in one.groups
    ]
    return sum(repeated) + sum(len(one.rows) for one in effects if isinstance(one, RowsWithoutId))
