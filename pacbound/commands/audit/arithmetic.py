"""What can be checked of a certificate without its rows."""

import math
import re
from collections.abc import Iterator
from typing import cast

from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import SEQUENTIAL, Losses
from pacbound.bounds.paired import disagreements
from pacbound.claims.certify import with_confidence
from pacbound.claims.claim import Limit
from pacbound.commands.audit.findings import (
    Obstacle,
    Step,
    difference,
    finding,
    is_close,
    unchecked,
)
from pacbound.commands.base import Certificate, Check
from pacbound.commands.compare import Compare
from pacbound.commands.validate import Validate
from pacbound.metrics.difference import Difference, Differences
from pacbound.metrics.disagreement import Disagreement
from pacbound.metrics.mean import Mean, Sample
from pacbound.metrics.metric import Interval, Metric
from pacbound.numerics.rounding import show_down, show_exact
from pacbound.results.record import Verdict
from pacbound.results.units import RATE

Expected = Iterator[tuple[str, object, object]]

_NEEDS_ROWS = "it takes the rows to work it out; its figures agree with each other"


def without_rows(part: str, record: Certificate, call: Check) -> list[Step]:
    """The bound from the stored counts where they decide it, and the verdict from the bound."""
    claim = call.claim(call.budget())
    parts = record.slices or [record]
    budget = claim.budget.split(len(parts), "other_slices", "no_simultaneous" not in record.inputs)
    expected: list[tuple[str, object, object]] = [("delta", record.delta, claim.budget.delta)]
    expected += [("limit", record.loss_limit(), claim.limit and claim.limit.loss)]
    expected += _own_figures(record, "") if record.slices else ()
    is_complete = not any(source["rows_missing"] for source in record.sources or ())
    are_known = True
    for index, one in enumerate(parts):
        prefix = f"slices.{index}." if record.slices else ""
        expected += [(f"{prefix}delta", one.delta, record.delta)]
        expected += [(f"{prefix}limit", one.limit, record.limit), *_own_figures(one, prefix)]
        if known := _from_counts(one, call):
            expected += _worked_out(one, *known, budget, prefix, is_complete)
        are_known &= known is not None
    if record.slices and record.bound is not None:
        expected += [("bound", record.bound, max(one.bound or 0.0 for one in parts))]
    problems = _problems(expected) + statement_problems(record)
    problems += [text for one in parts for text in _impossible_counts(one)]
    bound = finding(part, "bound", problems, "from the stored counts")
    if not problems and not are_known:
        bound = unchecked(part, "bound", Obstacle.NEEDS_SOURCES, _NEEDS_ROWS)
    return [bound, verdict_finding(part, record)]


def verdict_finding(part: str, record: Certificate) -> Step:
    parts = record, *(record.slices or ())
    return finding(
        part, "verdict", _problems([("verdict", one.verdict, _verdict(one)) for one in parts])
    )


def statement_problems(record: Certificate) -> list[str]:
    """Whatever its wording, a statement must give the confidence, and the bound with its side."""
    figures, limit = record.figures(), record.loss_limit()
    if record.command == "threshold" and record.threshold is None:
        return []
    needed = [{with_confidence(record.delta)}]
    if figures and figures.upper < math.inf:
        # Release 0.1.0 spoke of the error where the limit was an accuracy, and of a win as a rise.
        units = (record.units, RATE) if record.unit == "rate" else (record.units,)
        win = f"by at least {show_down(abs(figures.upper), record.units.percent)}"
        spellings = {f"{one.side} {one.show_bound(figures.upper, limit)}" for one in units}
        needed.append(spellings | ({win} if figures.upper < 0 else set()))
    if record.threshold is not None:
        limits = (x for name, x in record.inputs.items() if name.startswith(("min_", "max_")))
        needed += [
            {f" {record.threshold!r} "},
            *({f" {show_exact(float(x), True)}"} for x in limits),
        ]
    problems = [
        f"the statement should say {min(texts).strip()!r}"
        for texts in needed
        if not any(re.search(rf"{re.escape(text)}(?![,.]?\d)", record.statement) for text in texts)
    ]
    return problems + [text for one in record.slices or () for text in statement_problems(one)]


def _from_counts(record: Certificate, call: Check) -> tuple[Metric[object], object] | None:
    """The metric and its evidence, where the stored figures are all of that."""
    samples, risk = record.samples, record.empirical_risk
    if not samples or risk is None or _impossible_counts(record):
        return None
    losses = Losses(samples, min(max(risk, 0.0), 1.0))
    losses = losses if record.errors is None else Losses.of_errors(record.errors, samples)
    if isinstance(call, Validate) and isinstance(metric := call.evaluated(call.method), Mean):
        is_enough = record.errors is not None or call.method in ("kl", "hoeffding")
        return (cast(Metric[object], metric), Sample(losses, losses)) if is_enough else None
    if not isinstance(call, Compare):
        return None
    if call.unlabelled and record.errors is not None:
        return cast(Metric[object], Disagreement(0.0)), Sample(losses, None)
    # Only differences of -1, 0 and 1 are known from their signs.
    worse, better = record.worse, record.better
    if worse is None or better is None or not is_close(risk, (worse - better) / samples):
        return None
    if call.has(Compare.score, Compare.loss, Compare.range, Compare.cluster):
        return None
    counts = disagreements(worse, better, samples)
    paired = Difference(Mean(), SEQUENTIAL if call.sequential else call.method, span=1.0)
    return cast(Metric[object], paired), Differences(counts, counts, risk)


def _worked_out(
    record: Certificate,
    metric: Metric[object],
    evidence: object,
    budget: Budget,
    prefix: str,
    is_complete: bool,
) -> Expected:
    """With missing results, the lower bound has counts of its own that are not stored."""
    interval = metric.bound(evidence, budget)
    yield f"{prefix}bound", record.bound, interval.upper
    yield f"{prefix}method", record.method, interval.method
    yield f"{prefix}vacuous", record.vacuous, interval.upper >= 1
    if is_complete:
        yield f"{prefix}lower_bound", record.lower_bound, interval.lower
    for use in {**record.delta_spent, **budget.spent}:
        yield f"{prefix}delta_spent.{use}", record.delta_spent.get(use), budget.spent.get(use)
    for method, bound in metric.other_bounds(evidence, budget).items() if not prefix else ():
        yield f"other_methods.{method}", (record.other_methods or {}).get(method), bound


def _impossible_counts(record: Certificate) -> list[str]:
    counts = record.errors or 0, record.worse or 0, record.better or 0
    is_possible = min(counts) >= 0 and max(sum(counts), 1) <= (record.samples or 0) <= 10**12
    return [] if is_possible else ["its counts do not fit its number of examples"]


def _own_figures(record: Certificate, prefix: str) -> Expected:
    """Those that follow from the record's others."""
    units, bound, risk = record.units, record.bound, record.empirical_risk
    if record.errors is not None and record.samples and record.metric not in ("f1", "macro-f1"):
        yield f"{prefix}empirical_risk", risk, record.errors / record.samples
    if bound is None or risk is None:
        return
    if record.metric is not None:  # Release 0.1.0 had none of these.
        side, other = ("at_least", "at_most") if units.higher_is_better else ("at_most", "at_least")
        lower = record.lower_bound
        yield (
            prefix + other,
            getattr(record, other),
            None if lower is None else units.convert(lower),
        )
        yield f"{prefix}estimate", record.estimate, units.convert(risk)
        yield prefix + side, getattr(record, side), units.convert_bound(bound)
    for name in ("score_lower_bound", "loss_bound"):
        if getattr(record, name) is not None and record.range:
            low, high = record.range
            reach = bound * (high - low)
            exact = high - reach if name == "score_lower_bound" else low + reach
            yield prefix + name, getattr(record, name), exact


def _verdict(record: Certificate) -> Verdict | None:
    if record.command == "threshold":
        return "inconclusive" if record.threshold is None else "pass"
    limit, figures = record.loss_limit(), record.figures()
    if limit is None or figures is None:
        return None
    return Limit(limit).verdict(Interval("", figures.upper, figures.lower))


def _problems(expected: list[tuple[str, object, object]]) -> list[str]:
    problems = []
    for name, old, new in expected:
        if isinstance(old, int | float) and isinstance(new, int | float):
            problems += [] if is_close(old, new, 1e-12) else [difference(name, old, new)]
        elif old != new:
            problems.append(difference(name, old, new))
    return problems
