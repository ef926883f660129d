"""Which intervals a picture of a record shows."""

from collections.abc import Sequence
from dataclasses import replace

from pacbound.results.certificate import Certificate
from pacbound.results.record import Record
from pacbound.results.reports import BatchReport, GateReport

PLAIN_METRICS = ("error", "mean", "loss", "log-loss")
_MOST_ROWS = 50


def named_bounds(record: Record) -> tuple[str, Sequence[Certificate]]:
    """Return what kind of thing each row of the picture is, and the rows' certificates."""
    if isinstance(record, GateReport):
        return "check", record.checks
    if isinstance(record, BatchReport):
        return "row", [
            replace(row.result, name=record.row_name(row))
            for row in record.rows
            if isinstance(row.result, Certificate)
        ]
    if not isinstance(record, Certificate):
        return "", []
    if record.slices:
        return "slice", record.slices
    name = record.method if record.metric in PLAIN_METRICS else record.metric
    return "", [replace(record, name=name)]


def worst_of(records: Sequence[Certificate]) -> list[Certificate]:
    """Return the worst certificates, as many as a picture has room for, in their own order."""
    order = {"fail": 0, "inconclusive": 1, "pass": 2, None: 2}
    ranked = sorted(
        range(len(records)), key=lambda i: (order[records[i].verdict], -(records[i].bound or 0))
    )
    return [records[index] for index in sorted(ranked[:_MOST_ROWS])]
