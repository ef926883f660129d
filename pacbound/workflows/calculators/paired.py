"""`compare`: is the new model no more than a margin worse than the baseline?"""

from collections.abc import Mapping
from typing import Any

from pacbound.bounds.paired import difference_lower, difference_upper, disagreements
from pacbound.numerics.rounding import EXACT, round_down, round_up
from pacbound.options.files import Columns
from pacbound.options.flags import Given, flags_of
from pacbound.results.certificate import Certificate
from pacbound.results.units import Units
from pacbound.workflows import advice, terms
from pacbound.workflows.calculators.holdout import refund
from pacbound.workflows.certify import INDEPENDENT, Claim, certify, released

_METHODS = ("gaffke", "kl", "hoeffding")


def compare(given: Given) -> Certificate:
    if given.keys() & {"file", "baseline"}:
        from pacbound.workflows.files.compare import compare_files

        return compare_files(given)
    given.forbid(*flags_of(Columns), "id", reason="it needs two files; name them")
    worse, better, samples = map(given.required, ("worse", "better", "samples"))
    if worse + better > samples:
        raise given.refusal(
            "worse", f"with --better, more than the {samples:,} examples; check all"
        )
    claim = difference_claim(given)
    claim = claim._replace(assumptions=[INDEPENDENT, *claim.assumptions])
    counts = disagreements(worse, better, samples)
    return released(claim, certify_differences(claim, counts, counts, (worse - better) / samples))


def difference_claim(given: Given) -> Claim:
    low, high = given.get("range", (0, 1))
    span = float(EXACT.subtract(high, low))
    margin = float(given["margin"]) if "margin" in given else None
    if margin is not None and abs(margin) >= span:
        outcome = "anything" if margin > 0 else "nothing"
        fix = "give less than the width of --range" if "range" in given else "write 1% for a point"
        raise given.refusal("margin", f"{outcome} would pass this margin; {fix}")
    if span != 1 and given.is_percentage("margin"):
        raise given.refusal("margin", "give it in the column's own units, without %")
    noun = "loss in score" if "score" in given else "rise in loss" if "loss" in given else None
    return Claim(
        given,
        terms.budget_of(given),
        margin,
        f"the new model's true {noun or 'rise in error'}",
        "difference in true risk, the new model's less the baseline's",
        terms.reuse_assumptions(given)
        or ["Neither model was trained, tuned or chosen on these examples."],
        Units("number" if "range" in given else "rate"),
        ceiling=span,
    )


def certify_differences(
    claim: Claim, worst: Mapping[float, int], best: Mapping[float, int], mean: float
) -> Certificate:
    """From differences scaled to [-1, 1], a certificate in the column's units."""
    given, budget, span = claim.given, claim.budget, claim.ceiling
    method, samples = given.get("method", "gaffke"), sum(worst.values())

    def bound_of(differences: Mapping[float, int], method: str = method) -> float:
        scaled = difference_upper(method, differences, budget.log_upper + refund(given, method))
        return min(span, round_up(scaled * span))

    bound = bound_of(worst)
    scaled = difference_lower(method, best, budget.log_lower + refund(given, method))
    fields: dict[str, Any] = {}
    if not given.brief:
        fields["other_methods"] = {one: bound_of(worst, one) for one in _METHODS if one != method}
    if advice.wanted(claim, bound):
        fields |= advice.by_scaling(
            claim, mean * span, samples, lambda n: bound_of(advice.resized(worst, n))
        )
        if worst.keys() <= {-1, 0, 1}:
            fields["advice"] = f"{advice.most_worse(claim, worst, bound_of)} {fields['advice']}"
    return certify(
        claim,
        bound,
        max(-span, round_down(scaled * span)),
        method=method,
        empirical_risk=mean * span,
        samples=samples,
        worse=sum(count for difference, count in worst.items() if difference > 0),
        better=sum(count for difference, count in worst.items() if difference < 0),
        **fields,
    )
