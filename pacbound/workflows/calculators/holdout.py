"""`validate` and `finite`, and the certificate for one model that other commands reuse."""

import math
from typing import Any

from pacbound.bounds import holdout
from pacbound.bounds.holdout import Losses
from pacbound.options.files import Columns
from pacbound.options.flags import Given, flags_of
from pacbound.results.certificate import Certificate
from pacbound.workflows import advice, terms
from pacbound.workflows.certify import INDEPENDENT, Claim, certify, released

HELD_OUT = "The model was not trained, tuned or chosen on these examples."
_DATA = ("file", "label_file", "prediction_file", "label", "prediction", "score", "loss")


def validate(given: Given) -> Certificate:
    if any(name in given for name in _DATA):
        from pacbound.workflows.files.validate import validate_file

        return validate_file(given)
    given.forbid(*flags_of(Columns), "min_score", "max_loss", reason="it needs a file; name one")
    reuse = terms.reuse_assumptions(given)
    claim = counted_claim(given, "one fixed model", reuse or [HELD_OUT])
    return released(claim, certify_counts(claim))


def finite(given: Given) -> Certificate:
    given.exactly_one(*terms.CLASS_SIZES)
    log_size = terms.log_class_size(given)
    fixed = "The class was fixed before these examples were seen; the model may be any member."
    claim = counted_claim(
        given, "one model from a finite class", [fixed, *terms.reuse_assumptions(given)]
    )
    claim = claim._replace(budget=claim.budget.shared(log_size, "other_hypotheses"))
    return released(claim, certify_counts(claim, log_hypotheses=log_size))


def counted_claim(given: Given, model: str, assumptions: list[str]) -> Claim:
    noun = "risk" if "risk" in given else "error"
    bounded = ["The loss lies in [0, 1]."] if "risk" in given else []
    return Claim(
        given,
        terms.budget_of(given),
        terms.risk_limit(given),
        f"the true {noun}",
        f"true {noun} of {model}",
        [INDEPENDENT, *assumptions, *bounded],
    )


def certify_counts(claim: Claim, with_lower_bound: bool = True, **fields: Any) -> Certificate:
    worst, best, notices = terms.observed(claim.given, claim.given.required("samples"))
    return certify_losses(
        claim, worst, best if with_lower_bound else None, notices=notices, **fields
    )


def certify_losses(claim: Claim, worst: Losses, best: Losses | None, **fields: Any) -> Certificate:
    """Bound one model's risk. Where some losses are unknown, `worst` and `best` enclose them."""
    given, budget = claim.given, claim.budget
    method = _method(given, worst)

    def bound_of(losses: Losses, method: str = method) -> float:
        return holdout.upper_bound(method, losses, budget.log_upper + refund(given, method))

    bound = bound_of(worst)
    lower_bound = None
    if best is not None:
        lower_bound = holdout.lower_bound(method, best, budget.log_lower + refund(given, method))
    if not given.brief:
        others = (other for other in worst.methods if other != method)
        fields["other_methods"] = {other: bound_of(worst, other) for other in others}
    if advice.wanted(claim, bound) and worst.counts:
        counts, samples = worst.counts, worst.samples
        fields |= advice.by_scaling(
            claim,
            worst.risk,
            samples,
            lambda n: bound_of(Losses.of_counts(advice.resized(counts, n))),
        )
    elif advice.wanted(claim, bound):
        fields |= advice.by_search(claim, worst, bound_of)
    return certify(
        claim,
        bound,
        lower_bound,
        method=method,
        empirical_risk=worst.risk,
        samples=worst.samples,
        errors=worst.errors,
        **fields,
    )


def refund(given: Given, method: str) -> float:
    """Hoeffding's textbook form is two-sided as it stands, so it keeps the whole delta."""
    return math.log(2) if method == "hoeffding" and "two_sided" in given else 0.0


def _method(given: Given, losses: Losses) -> str:
    method: str = given.get("method", losses.methods[0])
    if method in losses.methods or (method == "gaffke" and losses.errors is not None):
        return method
    need = "losses that are all 0 or 1" if method == "binomial" else "every loss, not their mean"
    other_way = "" if losses.counts else "give --errors, or "
    raise given.refusal("method", f"it needs {need}; {other_way}use --method {losses.methods[0]}")
