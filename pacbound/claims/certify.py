"""Turns a claim and its bounds into a certificate."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_FLOOR, Context, Decimal

from pacbound.claims.claim import Claim
from pacbound.metrics.advice import Advice
from pacbound.metrics.metric import Evidence, Interval, Metric, Observed
from pacbound.numerics.rounding import EXACT, show_exact, show_up
from pacbound.results.certificate import Certificate


def certify_metric(
    claim: Claim, metric: Metric[Evidence], evidence: Evidence, notices: Sequence[str] = ()
) -> Certificate:
    """Bound a metric from its evidence, with the claim's budget."""
    interval = metric.bound(evidence, claim.budget)
    others = None if claim.brief else metric.other_bounds(evidence, claim.budget)
    limit = claim.missed_limit(interval)
    advice = None if limit is None else metric.advice(evidence, claim.budget, limit)
    return certify(claim, interval, metric.observed(evidence), others, advice, notices)


def certify(
    claim: Claim,
    interval: Interval,
    observed: Observed,
    other_methods: Mapping[str, float] | None = None,
    advice: Advice | None = None,
    notices: Sequence[str] = (),
) -> Certificate:
    """The fields that all certificates have. A command adds its own with `dataclasses.replace`."""
    column = claim.column
    in_column = column and column.convert_bound(interval.upper)
    return Certificate(
        command=claim.command,
        method=interval.method,
        quantity=claim.quantity,
        bound=interval.upper,
        lower_bound=interval.lower,
        empirical_risk=observed.risk,
        samples=observed.samples,
        errors=observed.errors,
        delta=claim.budget.delta,
        delta_spent=claim.budget.spent,
        vacuous=interval.upper >= claim.ceiling,
        limit=claim.limit.loss if claim.limit else None,
        verdict=claim.limit.verdict(interval) if claim.limit else None,
        statement=_statement(claim, interval),
        assumptions=claim.assumptions,
        notices=notices,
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
    )


def with_confidence(delta: float) -> str:
    """The opening of a statement, rounded so that it claims no more than is so."""
    if delta < 1e-6:
        return f"With confidence 1 - {show_up(delta)}"
    exact = Decimal(repr(delta))
    level = Context(max(4, 2 - exact.adjusted()), ROUND_FLOOR).plus(EXACT.subtract(1, exact))
    return f"With {show_exact(float(level), percent=True)} confidence"


def _statement(claim: Claim, interval: Interval) -> str:
    units, limit = claim.units, claim.limit.loss if claim.limit else None
    figure = f"{units.side} {units.show_bound(interval.upper, limit)}"
    if claim.budget.is_two_sided and interval.lower is not None:
        figure = f"{units.other_side} {units.show_lower_bound(interval.lower, limit)} and {figure}"
    if units.unit == "nats":
        figure += " nats"
    ending = ": the bound is vacuous." if interval.upper >= claim.ceiling else "."
    return f"{with_confidence(claim.budget.delta)} {claim.subject} is {figure}{ending}"
