"""Reads the terms of a claim from its options: confidence, limit, class size, observed risk."""

import math
from decimal import Decimal

from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import Losses
from pacbound.inputs import MAX_NATS
from pacbound.numerics.rounding import EXACT
from pacbound.options.flags import Given

DEFAULT_DELTA = Decimal("0.05")
LIMITS = ("max_risk", "min_accuracy", "min_score", "max_loss", "margin")
OBSERVED = ("errors", "correct", "accuracy", "risk")
CLASS_SIZES = ("hypotheses", "log_hypotheses", "parameters")


def total_delta(given: Given) -> Decimal:
    if given.at_most_one("delta", "confidence") == "confidence":
        return EXACT.subtract(1, given["confidence"])
    delta: Decimal = given.get("delta", DEFAULT_DELTA)
    return delta


def budget_of(given: Given) -> Budget:
    """Delta, less what two-sidedness and the reuse of a test set take."""
    budget = Budget.of(float(total_delta(given))).lower_shared(given.lower_claims)
    if "two_sided" in given:
        budget = budget.shared(math.log(2), "lower_bound")
    if "adaptive" not in given:
        return budget.shared(math.log(given.get("runs", 1)), "other_runs")
    if "runs" not in given:
        raise given.refusal("adaptive", "add --runs, the number of runs this test set will serve")
    if not given.at_most_one(*LIMITS):
        raise given.refusal("adaptive", "only a verdict is shown; add a limit such as --max-risk")
    return budget.shared(given["runs"] * math.log(2), "other_runs")


def reuse_assumptions(given: Given) -> list[str]:
    runs = given.get("runs", 1)
    if "adaptive" in given:
        return [
            f"This test set serves at most {runs:,} runs, and nothing about it but each run's "
            "verdict reaches those who build the models."
        ]
    if runs > 1:
        return [f"All {runs:,} models were fixed without seeing any result on these examples."]
    return []


def risk_limit(given: Given) -> float | None:
    """The limit on a risk in [0, 1]."""
    name = given.at_most_one("max_risk", "min_accuracy")
    if name is None:
        return None
    limit = float(given[name] if name == "max_risk" else EXACT.subtract(1, given[name]))
    if limit >= 1:
        example = "1% for one per cent" if name == "max_risk" else "an accuracy such as 99%"
        raise given.refusal(name, f"anything would pass this limit; write {example}")
    return limit


def log_class_size(given: Given) -> float:
    """ln |H|, which is 0 for a single model."""
    name = given.at_most_one(*CLASS_SIZES)
    if name != "parameters":
        given.forbid("bits_per_parameter", reason="it describes --parameters; add that")
    if name is None:
        return 0.0
    if name == "parameters":
        log_size = float(given[name]) * float(given.get("bits_per_parameter", 32)) * math.log(2)
        if log_size > MAX_NATS:
            raise given.refusal(name, "too large; the class's logarithm may be at most 1e15")
        return log_size
    return float(given[name].log if name == "hypotheses" else given[name])


def kl_nats(given: Given) -> float:
    name = given.exactly_one("kl", "kl_bits")
    return float(given[name]) * (math.log(2) if name == "kl_bits" else 1)


def observed(given: Given, samples: int) -> tuple[Losses, Losses, list[str]]:
    """The losses for the upper bound, those for the lower bound, and any notice about them."""
    name = given.exactly_one(*OBSERVED)
    value = given[name]
    if name == "risk":
        losses = Losses(samples, float(value))
        return losses, losses, []
    if name == "accuracy":
        return _from_accuracy(value, samples)
    if value > samples:
        raise given.refusal(name, f"more than the {samples:,} examples; check it and --samples")
    losses = Losses.of_errors(value if name == "errors" else samples - value, samples)
    return losses, losses, []


def _from_accuracy(accuracy: Decimal, samples: int) -> tuple[Losses, Losses, list[str]]:
    correct = EXACT.multiply(accuracy, samples)
    most, fewest = samples - math.floor(correct), samples - math.ceil(correct)
    notices = []
    if EXACT.scaleb(samples, int(accuracy.as_tuple().exponent)) > 1:
        notices.append(
            f"The accuracy is taken as exact, which makes {most:,} wrong, but its last digit "
            "spans several counts. If it was rounded, give --errors."
        )
    elif most != fewest:
        notices.append(
            f"The accuracy lies between {fewest:,} and {most:,} errors, and the bound takes "
            f"{most:,}. Give --errors to be exact."
        )
    return Losses.of_errors(most, samples), Losses.of_errors(fewest, samples), notices
