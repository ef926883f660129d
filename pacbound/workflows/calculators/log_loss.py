"""`log-loss`: the bound that links PAC-Bayes to Bayesian inference."""

import math
from typing import Any

from pacbound.bounds import pac_bayes
from pacbound.bounds.log_loss import log_loss_bound, moment_term
from pacbound.numerics.rounding import EXACT, show_down
from pacbound.options.flags import Given
from pacbound.results.certificate import Certificate
from pacbound.results.units import Units
from pacbound.workflows import advice, terms
from pacbound.workflows.certify import INDEPENDENT, Claim, certify

_TAILS = {
    "range": "The loss lies in the given range for every hypothesis and example.",
    "sub_gaussian": "The loss is sub-Gaussian with the given variance for every hypothesis.",
    "sub_gamma": "The loss is sub-gamma with the given variance and scale for every hypothesis.",
    "psi": "The given psi bounds the log moment term at this n and tempering.",
}


def log_loss(given: Given) -> Certificate:
    samples, risk, kl = given.required("samples"), given.required("risk"), terms.kl_nats(given)
    tail, tempering = given.exactly_one(*_TAILS), float(given.get("tempering", 1))
    low, high = given.get("range", (-math.inf, math.inf))
    if not low <= risk <= high:
        raise given.refusal("risk", f"outside {given.typed('range')}; check both")
    limit = float(given["max_loss"]) if "max_loss" in given else None
    if limit is not None and limit >= float(high):
        raise given.refusal("max_loss", "anything in --range would pass; give a lower limit")
    claim = Claim(
        given,
        terms.budget_of(given),
        limit,
        "the true log loss of the Gibbs predictor",
        "true log loss of the Gibbs predictor, in nats, which is at least the cross-entropy of the "
        "posterior predictive; not the loss of the mean network",
        [INDEPENDENT, "The prior and the tempering were fixed beforehand.", _TAILS[tail]],
        Units("nats"),
        ceiling=float(high),
    )
    log_delta = claim.budget.log_upper

    def bound_at(n: int) -> float:
        return log_loss_bound(float(risk), kl, n, log_delta, tempering, _psi(given, tail, n))

    bound = bound_at(samples)
    fields: dict[str, Any] = {}
    if tail == "range" and not given.brief:
        fields["other_methods"] = _bounded_forms(given, kl, samples, log_delta)
    if advice.wanted(claim, bound) and limit is not None:
        most = limit - (bound - float(risk))
        now = f"an empirical loss of at most {show_down(most)}" if most >= low else "no result"
        # A psi that the user worked out holds for this n only.
        fields |= {} if tail == "psi" else advice.by_examples(claim, float(risk), samples, bound_at)
        fields["advice"] = (
            f"With {samples:,} examples, {now} would pass. {fields.get('advice', '')}".strip()
        )
    return certify(
        claim,
        bound,
        method="alquier",
        empirical_risk=float(risk),
        samples=samples,
        kl=kl,
        psi=_psi(given, tail, samples),
        **fields,
    )


def _bounded_forms(given: Given, kl: float, samples: int, log_delta: float) -> dict[str, float]:
    """A loss in a known range can be scaled to [0, 1], where the usual bounds apply."""
    low, high = given["range"]
    risk = float(EXACT.divide(EXACT.subtract(given["risk"], low), EXACT.subtract(high, low)))
    cost, units = pac_bayes.cost(kl, samples, log_delta), Units("loss", float(low), float(high))
    return {
        name: units.convert_bound(pac_bayes.SAME_EVENT[name](risk, cost, samples))
        for name in ("seeger", "mcallester")
    }


def _psi(given: Given, tail: str, samples: int) -> float:
    value, tempering = given[tail], float(given.get("tempering", 1))
    if tail == "psi":
        return float(value)
    if tail == "range":
        return moment_term(samples, tempering, float(EXACT.subtract(value[1], value[0])) ** 2 / 4)
    if tail == "sub_gaussian":
        return moment_term(samples, tempering, float(value))
    headroom = float(EXACT.subtract(1, EXACT.multiply(given.get("tempering", 1), value[1])))
    if headroom < 1e-30:
        raise given.refusal(tail, "the scale times --tempering must be below 1; lower that")
    return moment_term(samples, tempering, float(value[0]), headroom)
