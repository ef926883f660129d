"""What is observed at a threshold, and which of it is proved."""

from typing import NamedTuple

from pacbound.messages import Setting
from pacbound.numerics.rounding import show, show_exact
from pacbound.render.page import Mark
from pacbound.results.certificate import Certificate
from pacbound.results.units import ACCURACY, RATE, Units


class Rate(NamedTuple):
    name: str
    units: Units
    #: The observed figure and the limit, where there are any. A proved limit is also the bound.
    marks: dict[str, Mark]


def rates_at_threshold(record: Certificate) -> list[Rate]:
    """Return each rate that was observed or has a limit. Other commands have none."""
    if record.command != "threshold":
        return []
    rates = [
        _rate(record, "recall", ACCURACY, record.recall, "min_recall"),
        _rate(record, "precision", ACCURACY, record.precision, "min_precision"),
        _rate(
            record,
            "false-positive rate",
            RATE,
            record.false_positive_rate,
            "max_false_positive_rate",
        ),
    ]
    return [rate for rate in rates if rate.marks]


def limited_rates(record: Certificate) -> list[Rate]:
    return [rate for rate in rates_at_threshold(record) if "limit" in rate.marks]


def unproved_recall(record: Certificate) -> str | None:
    """Return a remark where only false positives are limited: flagging nothing would pass."""
    limited = [rate.name for rate in limited_rates(record)]
    if record.recall is None or limited != ["false-positive rate"]:
        return None
    return (
        f"The recall of {show(record.recall, percent=True)} is only observed, and is not proved. "
        f"To prove a recall, add {Setting('min_recall')}, with a limit that these results did "
        "not suggest."
    )


def _rate(
    record: Certificate, name: str, units: Units, observed: float | None, option: str
) -> Rate:
    found = []
    if observed is not None:
        found.append(Mark("observed", observed, show(observed, percent=True)))
    if option in record.inputs:
        limit = float(record.inputs[option])
        roles = ["bound", "limit"] if record.verdict == "pass" else ["limit"]
        found += [Mark(role, limit, show_exact(limit, percent=True)) for role in roles]
    return Rate(name, units, {mark.role: mark for mark in found})
