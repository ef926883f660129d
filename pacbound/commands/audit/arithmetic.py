"""What can be checked of a certificate without its rows."""

from collections.abc import Iterator

from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import SEQUENTIAL, Losses
from pacbound.bounds.paired import disagreements
from pacbound.claims.certify import with_confidence
from pacbound.claims.claim import Limit
from pacbound.commands.audit.findings import difference, figures_in, finding, is_close, unchecked
from pacbound.commands.compare import Compare
from pacbound.commands.shared import Certificate, Check
from pacbound.commands.validate import Validate
from pacbound.metrics.difference import Difference, Differences
from pacbound.metrics.disagreement import Disagreement
from pacbound.metrics.mean import Mean, Sample
from pacbound.metrics.metric import Interval
from pacbound.numerics.rounding import show_down
from pacbound.results.audit import Finding
from pacbound.results.record import Verdict
from pacbound.results.units import RATE

Expected = Iterator[tuple[str, object, object]]

_NEEDS_ROWS = "it takes the rows to work it out; its figures agree with each other"


def without_rows(part: str, record: Certificate, call: Check) -> list[Finding]:
    """The bound from the stored counts where they decide it, and the verdict from the bound."""
    claim = call.claim(call.budget())
    parts = record.slices or [record]
    budget = claim.budget.split(len(parts), "other_slices", "no_simultaneous" not in record.inputs)
    intervals = [_from_counts(one, call, budget) for one in parts]
    expected: list[tuple[str, object, object]] = [("delta", record.delta, claim.budget.delta)]
    expected += [("limit", record.loss_limit(), claim.limit and claim.limit.loss)]
    expected += _own_figures(record, "")
    is_complete = not any(source["rows_missing"] for source in record.sources or ())
    for index, (one, interval) in enumerate(zip(parts, intervals, strict=True)):
        prefix = f"slices.{index}." if record.slices else ""
        expected += _own_figures(one, prefix) if record.slices else ()
        if interval:
            expected += [(f"{prefix}bound", one.bound, interval.upper)]
            expected += [(f"{prefix}lower_bound", one.lower_bound, interval.lower)] * is_complete
    if record.slices and record.bound is not None:
        expected += [("bound", record.bound, max(one.bound or 0.0 for one in parts))]
    problems = _problems(expected) + statement_problems(record)
    bound = finding(part, "bound", problems, "from the stored counts")
    if bound["outcome"] == "confirmed" and not all(intervals):
        bound = unchecked(part, "bound", _NEEDS_ROWS)
    return [bound, verdict_finding(part, record)]


def verdict_finding(part: str, record: Certificate) -> Finding:
    parts = record, *(record.slices or ())
    return finding(
        part, "verdict", _problems([("verdict", one.verdict, _verdict(one)) for one in parts])
    )


def statement_problems(record: Certificate) -> list[str]:
    """Whatever its wording, a statement must give the confidence and the bound."""
    figures, limit = record.figures(), record.loss_limit()
    shown = [{with_confidence(record.delta)}]
    if figures and figures.upper < float("inf"):
        # Release 0.1.0 spoke of the error where the limit was an accuracy, and of a win as a rise.
        units = (record.units, RATE) if record.unit == "rate" else (record.units,)
        win = show_down(abs(figures.upper), record.units.percent)
        spellings = {one.show_bound(figures.upper, limit) for one in units}
        shown.append(spellings | ({win} if figures.upper < 0 else set()))
    if record.threshold is not None:
        shown.append({repr(record.threshold)})
    elif record.command == "threshold":
        return []
    stated = figures_in(record.statement)
    lacking = [min(one) for one in shown if not any(figures_in(text) <= stated for text in one)]
    return [f"the statement should have the figure of {text!r}" for text in lacking]


def _from_counts(record: Certificate, call: Check, budget: Budget) -> Interval | None:
    samples, risk = record.samples, record.empirical_risk
    if not samples or samples < 0 or risk is None:
        return None
    if isinstance(call, Validate) and isinstance(metric := call.evaluated(call.method), Mean):
        losses = Losses(samples, min(max(risk, 0.0), 1.0))
        if record.errors is not None:
            losses = Losses.of_errors(min(max(record.errors, 0), samples), samples)
        elif call.method not in ("kl", "hoeffding"):
            return None
        return metric.bound(Sample(losses, losses), budget)
    worse, better = record.worse, record.better
    if isinstance(call, Compare) and call.unlabelled and record.errors is not None:
        seen = Losses.of_errors(min(max(record.errors, 0), samples), samples)
        return Disagreement(0.0).bound(Sample(seen, None), budget)
    if isinstance(call, Compare) and worse is not None and better is not None:
        # Only differences of -1, 0 and 1 are known from their signs.
        are_whole = not call.has(Compare.score, Compare.loss, Compare.range, Compare.cluster)
        counts = disagreements(worse, better, samples)
        if are_whole and is_close(risk, (worse - better) / samples) and min(counts.values()) > 0:
            paired = Difference(Mean(), SEQUENTIAL if call.sequential else call.method, span=1.0)
            return paired.bound(Differences(counts, counts, risk), budget)
    return None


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
