"""Turns a claim and its bounds into a certificate."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_FLOOR, Context, Decimal
from functools import lru_cache

from pacbound.claims.claim import Claim, Subject, Win
from pacbound.claims.shorter_codes import with_advice_on_length
from pacbound.metrics.advice import Advice
from pacbound.metrics.metric import Evidence, Interval, Metric, Observed
from pacbound.numerics.rounding import EXACT, show_down, show_exact, show_up
from pacbound.results.certificate import Certificate, Group


def certify_metric(
    claim: Claim, metric: Metric[Evidence], evidence: Evidence, notices: Sequence[str] = ()
) -> Certificate:
    """Bound a metric from its evidence, with the claim's budget."""
    interval = metric.bound(evidence, claim.budget)
    others = None if claim.brief else metric.other_bounds(evidence, claim.budget) or None
    limit = claim.missed_limit(interval)
    advice = None if limit is None else metric.advice(evidence, claim.budget, limit)
    notices = [*notices, *metric.notices(evidence, claim.budget)]
    record = certify(claim, interval, metric.observed(evidence), others, advice, notices)
    return with_advice_on_length(record, claim, metric, [evidence])


def certify(
    claim: Claim,
    interval: Interval,
    observed: Observed,
    other_methods: Mapping[str, float] | None = None,
    advice: Advice | None = None,
    notices: Sequence[str] = (),
) -> Certificate:
    """Return the fields that all certificates have. A command adds its own with `replace`."""
    column = claim.column
    in_column = column and column.convert_bound(interval.upper)
    units = claim.units
    upper = interval.upper
    lower = interval.lower
    ends = [_finite(upper, units.convert_bound), _finite(lower, units.convert_lower_bound)]
    at_least, at_most = ends if units.higher_is_better else reversed(ends)
    has_loss = claim.has_loss
    if advice and advice.samples_needed:
        advice = advice._replace(text=f"{advice.text} {claim.how_to_add}")
    if advice and advice.tighter:
        advice = advice._replace(text=f"{advice.text} {advice.tighter}")
    return Certificate(
        command=claim.command,
        method=interval.method,
        quantity=claim.quantity,
        bound=upper if has_loss else None,
        lower_bound=lower if has_loss else None,
        empirical_risk=observed.risk if has_loss else None,
        samples=observed.samples,
        errors=observed.errors,
        delta=claim.budget.delta,
        delta_spent=(interval.budget or claim.budget).spent,
        vacuous=interval.upper >= claim.ceiling,
        limit=claim.limit.loss if claim.limit and has_loss else None,
        verdict=claim.verdict(interval),
        statement=_statement(claim, interval),
        assumptions=claim.all_assumptions(),
        notices=notices,
        doubts=(),
        inputs=claim.inputs,
        unit=claim.units.unit,
        other_methods=other_methods,
        advice=advice.text if advice else None,
        allowed_errors=advice.allowed_errors if advice else None,
        samples_needed=advice.samples_needed if advice else None,
        range=(column.low, column.high) if column else None,
        score_lower_bound=in_column if column and column.unit == "score" else None,
        loss_bound=in_column if column and column.unit == "loss" else None,
        worse=observed.worse,
        better=observed.better,
        metric=claim.metric,
        estimate=_finite(observed.risk, units.convert),
        at_least=at_least,
        at_most=at_most,
        higher_is_better=units.higher_is_better,
        counted=None if claim.rows == "examples" else claim.rows,
        groups=_groups(claim, observed),
    )


def _finite(loss: float | None, convert: Callable[[float], float]) -> float | None:
    return convert(loss) + 0.0 if loss is not None and math.isfinite(loss) else None


def _groups(claim: Claim, observed: Observed) -> list[Group] | None:
    if not observed.groups:
        return None
    units = claim.group_units or claim.units
    return [
        Group(name=name, samples=part.samples, estimate=units.convert(part.risk))
        for name, part in observed.groups.items()
    ]


@lru_cache
def with_confidence(delta: float) -> str:
    """Return the opening of a statement, rounded so that it claims no more than is so."""
    if delta < 1e-6:
        return f"With confidence 1 - {show_up(delta)}"
    exact = Decimal(repr(delta))
    level = Context(max(4, 2 - exact.adjusted()), ROUND_FLOOR).plus(EXACT.subtract(1, exact))
    return f"With {show_exact(float(level), percent=True)} confidence"


def _statement(claim: Claim, interval: Interval) -> str:
    units = claim.units
    limit = claim.limit.loss if claim.limit else None
    opening = with_confidence(claim.budget.delta)
    if math.isinf(interval.upper):
        direction = "low" if units.higher_is_better else "high"
        return f"{opening} nothing is proved of how {direction} {claim.subject} is."
    if claim.win and interval.upper < 0:
        return f"{opening} the new model is better: {_win(claim, claim.win, interval)}."
    figure = f"{units.side} {units.show_bound(interval.upper, limit)}"
    if claim.budget.is_two_sided and interval.lower is not None and math.isfinite(interval.lower):
        other = f"{units.other_side} {units.show_lower_bound(interval.lower, limit)}"
        figure = f"{figure} and {other}" if units.higher_is_better else f"{other} and {figure}"
    if units.unit == "nats":
        figure += " nats"
    ending = ": the bound is vacuous." if interval.upper >= claim.ceiling else "."
    return f"{opening} {claim.subject} is {figure}{ending}"


def _win(claim: Claim, win: Win, interval: Interval) -> str:
    """A rise in error of at most -2% is an error that is lower by at least 2%."""
    subject = Subject(
        win.noun, "its true", asides=claim.subject.asides, ending=claim.subject.ending
    )
    amount = f"at least {show_down(-interval.upper, claim.units.percent)}"
    if claim.budget.is_two_sided and interval.lower is not None:
        amount += f" and at most {show_up(-interval.lower, claim.units.percent)}"
    direction = "higher" if win.higher_is_better else "lower"
    return f"{subject} is {direction} than the baseline's by {amount}"
