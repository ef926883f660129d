"""The curves for `--plot`: the same call again, at other numbers of examples."""

import math
from collections.abc import Iterator
from typing import Any

from pacbound.errors import InputError
from pacbound.inputs import MAX_SAMPLES
from pacbound.options.flags import Given
from pacbound.results.certificate import Certificate
from pacbound.results.chart import Chart, Series
from pacbound.results.plan import Plan
from pacbound.results.record import Record
from pacbound.workflows import terms
from pacbound.workflows.calculators.planning import Planner
from pacbound.workflows.commands import COMMANDS, check, run

_KEPT_FOR_A_FILE = ("delta", "confidence", "runs", "two_sided", "method")


def chart_of(given: Given, record: Record) -> Chart | None:
    """None where the picture is one of intervals, which the record itself holds."""
    if isinstance(record, Plan):
        return _plan_chart(Planner(given), record)
    if not isinstance(record, Certificate) or not COMMANDS[record.command].calculator:
        return record.chart
    if record.sources:
        if record.slices or record.errors is None or record.unit != "rate":
            return None
        options = {name: given[name] for name in _KEPT_FOR_A_FILE if name in given}
        given = check("validate", {**options, "errors": record.errors, "samples": record.samples})
    return None if "psi" in given else _bound_chart(given, record)


def _bound_chart(given: Given, record: Certificate) -> Chart:
    assert record.samples and record.bound is not None and record.empirical_risk is not None
    curves: dict[str, dict[int, float]] = {}
    for samples in _around(record.samples):
        try:
            other: Certificate = run(_resized(given, record, samples))
        except InputError:
            continue  # Such as fewer examples than the chromatic number.
        for method, bound in {
            str(other.method): other.bound,
            **(other.other_methods or {}),
        }.items():
            curves.setdefault(method, {})[samples] = bound or 0.0
    series = [Series(name, list(curve), list(curve.values())) for name, curve in curves.items()]
    series.append(Series("this result", [record.samples], [record.bound], points=True))
    levels = [("observed", record.empirical_risk)]
    levels += [] if record.limit is None else [("limit", record.limit)]
    y_label = "upper bound, nats" if record.unit == "nats" else "upper bound"
    x_label = "examples, at the same observed rate"
    return Chart(x_label, y_label, series, levels, log_x=True, percent=record.unit == "rate")


def _resized(given: Given, record: Certificate, samples: int) -> Given:
    assert record.samples
    ratio = samples / record.samples
    changed: dict[str, Any] = {"samples": samples + given.get("prior_samples", 0)}
    if record.errors is not None:
        changed["errors"] = min(samples, math.ceil(record.errors * ratio))
    if "worse" in given:
        changed |= {name: round(given[name] * ratio) for name in ("worse", "better")}
    twin = given.extended(changed)
    for name in ("correct", "accuracy", *terms.LIMITS):
        twin.pop(name, None)
    return twin


def _plan_chart(planner: Planner, plan: Plan) -> Chart:
    given = planner.given
    if plan.power is not None:
        test, risk = planner.test(), float(given["true_risk"])
        middle = ((plan.first_samples or 1) + plan.samples) // 2
        # Every n is drawn, as skipping any would hide the teeth.
        reach = min(max(middle // 2, 20), 3000)
        sizes = range(max(1, min(middle, plan.samples + 1500) - reach), plan.samples + reach)[
            -8000:
        ]
        first = plan.first_samples or plan.samples
        marked = [n for n in (first, plan.samples) if n in sizes]
        series = [
            Series("chance of passing", sizes, [test.power(n, risk) for n in sizes]),
            Series("first reached, and kept", marked, [test.power(n, risk) for n in marked], True),
        ]
        return Chart("examples", "chance of passing", series, [("power", planner.power)])
    sizes_around = [n for n in _around(plan.samples) if n >= given.get("errors", 0)]
    if plan.limit is None:
        target, y_label = float(given["gap"]), "gap term"
        series = [Series(plan.method, sizes_around, list(map(planner.gap, sizes_around)))]
    else:
        target, y_label = plan.limit, "upper bound"
        series = [
            Series(name, sizes_around, [planner.bound(name, n) for n in sizes_around])
            for name in (plan.method, *plan.other_methods)
        ]
    series.append(Series("examples needed", [plan.samples], [target], points=True))
    return Chart("examples", y_label, series, [("target", target)], log_x=True)


def _around(samples: int) -> Iterator[int]:
    """From a quarter of n to 32 times n, evenly on a log scale."""
    sizes = {min(max(round(samples * 2 ** (step / 4)), 1), MAX_SAMPLES) for step in range(-8, 21)}
    return iter(sorted(sizes))
