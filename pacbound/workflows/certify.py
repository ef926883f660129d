"""Turns a bound into a certificate. Every verdict on a bound is reached here."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any, NamedTuple

from pacbound.bounds.budget import Budget
from pacbound.numerics.rounding import EXACT, show_exact, show_up
from pacbound.options.flags import Given
from pacbound.results.certificate import Certificate
from pacbound.results.record import Verdict
from pacbound.results.units import Units
from pacbound.workflows.terms import LIMITS

INDEPENDENT = "The examples are independent draws from the population that the claim is about."


class Claim(NamedTuple):
    """What a call sets out to prove, before its numbers are looked at."""

    given: Given
    budget: Budget
    limit: float | None
    #: What is bounded, as the subject of a sentence and then in full.
    subject: str
    quantity: str
    assumptions: Sequence[str]
    units: Units = Units("rate")
    #: A bound this large says nothing.
    ceiling: float = 1.0


def verdict(bound: float, lower_bound: float | None, limit: float | None) -> Verdict | None:
    """Written so that a NaN anywhere can only be inconclusive."""
    if limit is None:
        return None
    if bound <= limit:
        return "pass"
    return "fail" if lower_bound is not None and lower_bound > limit else "inconclusive"


def certify(
    claim: Claim, bound: float, lower_bound: float | None = None, **fields: Any
) -> Certificate:
    """The certificate for a claim; `fields` are further fields of the record."""
    return Certificate(
        command=claim.given.command,
        quantity=claim.quantity,
        bound=bound,
        lower_bound=lower_bound,
        delta=claim.budget.delta,
        delta_spent=claim.budget.spent,
        vacuous=bound >= claim.ceiling,
        limit=claim.limit,
        verdict=verdict(bound, lower_bound, claim.limit),
        statement=statement(claim, bound, lower_bound),
        assumptions=claim.assumptions,
        inputs=claim.given.echo(),
        unit=claim.units.unit,
        **{"errors": None, "notices": (), **fields},
    )


def statement(claim: Claim, bound: float, lower_bound: float | None) -> str:
    units, limit = claim.units, claim.limit
    figure = f"{units.side} {units.show_bound(bound, limit)}"
    if "two_sided" in claim.given and lower_bound is not None:
        other_side = "at most" if units.unit == "score" else "at least"
        figure = f"{other_side} {units.show_lower_bound(lower_bound, limit)} and {figure}"
    if units.unit == "nats":
        figure += " nats"
    ending = ": the bound is vacuous." if bound >= claim.ceiling else "."
    return f"{with_confidence(claim.budget.delta)} {claim.subject} is {figure}{ending}"


def with_confidence(delta: float) -> str:
    """The opening of a statement, rounded so that it claims no more than is so."""
    if delta < 1e-6:
        return f"With confidence 1 - {show_up(delta)}"
    exact = Decimal(repr(delta))
    level = Context(max(4, 2 - exact.adjusted()), ROUND_FLOOR).plus(EXACT.subtract(1, exact))
    return f"With {show_exact(float(level), percent=True)} confidence"


def verdict_only(claim: Claim, full: Certificate) -> Certificate:
    """What `--adaptive` lets out: one bit. It is built afresh, so that no new field can leak."""
    passed = full.verdict == "pass"
    assert claim.limit is not None
    wanted = f"{claim.subject} is {claim.units.side} {claim.units.show_limit(claim.limit)}"
    opening = with_confidence(claim.budget.delta) if passed else "It is not proved that"
    public = {"adaptive", "runs", "delta", "confidence", "two_sided", "method", *LIMITS}
    return Certificate(
        command=full.command,
        method=claim.given.get("method"),
        quantity=claim.quantity,
        bound=None,
        lower_bound=None,
        empirical_risk=None,
        samples=None,
        errors=None,
        delta=claim.budget.delta,
        delta_spent=claim.budget.spent,
        vacuous=None,
        limit=claim.limit,
        verdict="pass" if passed else "inconclusive",
        statement=f"{opening} {wanted}.",
        assumptions=claim.assumptions,
        notices=(),
        inputs={name: value for name, value in full.inputs.items() if name in public},
        unit=claim.units.unit,
        range=(claim.units.low, claim.units.high) if "range" in claim.given else None,
    )


def released(claim: Claim, certificate: Certificate, **fields: Any) -> Certificate:
    """The certificate as its reader may see it, with any further fields."""
    if "adaptive" in claim.given:
        return verdict_only(claim, certificate)
    return replace(certificate, **fields) if fields else certificate
