"""Gathers what --explain needs from a call and its certificate."""

import math

from pacbound.bounds import pac_bayes
from pacbound.bounds.budget import Budget
from pacbound.bounds.planning import MAX_SAMPLES
from pacbound.commands.base.calculator import Calculator
from pacbound.commands.base.check import Check
from pacbound.errors import InputError
from pacbound.metrics.mean import Mean, log_deltas
from pacbound.numerics.rounding import three_digits_up
from pacbound.numerics.search import first_true, last_true
from pacbound.results.certificate import Certificate
from pacbound.results.lessons import Explanation

_ONE_MEAN = "shows the bound on one plain mean; docs/bounds.md has this one, so drop it"
_SCALED = "the observed difference, scaled to lie between 0 and 1; width is that of the range"
_COMPLEXITIES = ("kl", "kl_bits", "divergence", "bits", "log_hypotheses")


class ExplainedCheck(Check, Calculator[Certificate]):
    """A calculator that gives a certificate."""

    def explanation(self, record: Certificate) -> Explanation:
        return _explained(self, record)


def _explained(call: Check, record: Certificate) -> Explanation:
    from pacbound.claims.explaining import Facts, explanation
    from pacbound.claims.formulas import FORMULAS

    inputs = record.inputs
    if record.method not in FORMULAS or not _is_one_mean(record):
        raise InputError(Calculator.explain, " ", _ONE_MEAN)
    assert record.bound is not None and record.empirical_risk is not None
    name = record.method
    if name == "catoni" and "lambda" not in inputs:
        name = "catoni, grid" if "grid_ratio" in inputs else "catoni, best lambda"
    letters = _letters(record)
    constant = pac_bayes.xi(round(letters["n"])) if inputs.get("constant") == "exact" else None
    facts = Facts(
        name, record.bound, record.empirical_risk, letters, _charges(call, record), constant
    )
    result = explanation(facts)
    if record.command == "compare" and name in ("kl", "hoeffding"):
        # These bound (difference + 1) / 2, which lies between 0 and 1.
        low, high = inputs.get("range", (0, 1))
        scaled = (letters["r"] / (high - low) + 1) / 2
        facts = facts._replace(letters={**letters, "r": scaled}, observed_meaning=_SCALED)
        halved = explanation(facts)
        result["formula"] = f"width * (2 * ({result['formula']}) - 1)"
        result["with_numbers"] = f"{high - low:g} * (2 * ({halved['with_numbers']}) - 1)"
        result["where"] = halved["where"]
    if record.range and record.range != (0, 1):
        result["where"] += " All is in terms of the loss, scaled to lie between 0 and 1."
    is_useless = record.vacuous or (record.unit == "rate" and record.bound > 0.95)
    result["remedy"] = _remedy(call, record) if is_useless and not record.sources else None
    return result


def _is_one_mean(record: Certificate) -> bool:
    """Return whether the bound is a method's formula on one mean, with nothing built on it."""
    if record.groups or record.slices or "baseline_certificate" in record.inputs:
        return False
    if "metric" not in record.inputs:
        return True
    from pacbound.metrics import catalogue

    return isinstance(catalogue.named(record.inputs["metric"], None, is_score=False), Mean)


def charges(budget: Budget, method: str, class_nats: float = 0.0) -> dict[str, float]:
    """The parts of ln(1/d). `class_nats` is a part that the budget does not hold yet."""
    others = [use.replace("_", " ") for use in budget.spent if use != "bound"]
    shared = -log_deltas(method, budget)[0] + math.log(budget.delta)
    parts = {"confidence, ln(1/delta)": -math.log(budget.delta), "choice of the model": class_nats}
    return parts | ({f"delta for {', '.join(others)}": shared} if abs(shared) > 1e-12 else {})


def _charges(call: Check, record: Certificate) -> dict[str, float]:
    class_nats = record.kl if record.command == "compression" else record.log_hypotheses
    return charges(call.budget(), str(record.method), class_nats or 0.0)


def _letters(record: Certificate) -> dict[str, float]:
    inputs, n = record.inputs, (record.samples or 1) / record.inputs.get("chromatic_number", 1)
    order = float(inputs.get("order", 2))
    conjugate = order / max(order - 1, 1e-300)
    values = {
        "n": n,
        "k": record.errors,
        "r": record.empirical_risk if record.corrected_risk is None else record.corrected_risk,
        "KL": record.kl,
        "lambda": record.lambda_,
        "a": inputs.get("grid_ratio"),
        "D": inputs.get("divergence"),
        "s": conjugate,
        "M": math.fsum(pac_bayes.renyi_log_moment(conjugate, n)),
        "c": inputs.get("tempering", 1),
        "psi": record.psi,
        "N": inputs.get("population"),
    }
    return {letter: float(value) for letter, value in values.items() if value is not None}


def _remedy(call: Check, record: Certificate) -> str:
    """A bound just under its ceiling is of no use, so the aim is halfway to the observed risk."""
    risk, ceiling, plain = (
        record.empirical_risk or 0.0,
        record.bound or 1.0,
        call.without(*call.limits()),
    )
    aim, remedies = (risk + ceiling) / 2, []

    def bound(twin: Check) -> float:
        try:
            return twin.run_briefly().bound or 0.0
        except InputError:
            return math.inf

    sizes = record.samples or 1, MAX_SAMPLES
    if risk < ceiling and (
        n := first_true(lambda n: bound(plain.resized(record, n)) <= aim, *sizes)
    ):
        remedies.append(f"{three_digits_up(n):,} examples at the same observed rate")
    for name in filter(record.inputs.__contains__, _COMPLEXITIES):
        now = math.floor(record.inputs[name])
        most = last_true(lambda size: bound(plain.extended({name: size + 1})) <= aim, now)  # noqa: B023
        remedies += [f"{call.flags[name]} {most + 1:,} or less"] if most >= 0 else []
    if not remedies:
        return "The bound says nothing, and no change of n or of the complexity alone would help."
    target = record.units.show_bound(aim)
    return f"The bound says nothing. To bring it to {target} would take {', or '.join(remedies)}."
