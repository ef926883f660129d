"""`mcallester`, `seeger`, `catoni` and `renyi`, with the adjustments that they share."""

import math
from collections.abc import Callable
from decimal import Context
from typing import Any

from pacbound.bounds import pac_bayes
from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import Losses
from pacbound.numerics.rounding import EXACT, show
from pacbound.options.flags import Given
from pacbound.results.certificate import Certificate
from pacbound.workflows import advice, terms
from pacbound.workflows.certify import INDEPENDENT, Claim, certify

GIBBS_SUBJECT = "the true risk of the Gibbs classifier"
GIBBS_QUANTITY = (
    "true risk of the Gibbs classifier, which draws a fresh model from the posterior for each "
    "prediction; not the risk of the mean network"
)

#: A bound as a function of the empirical risk and the number of independent examples.
Theorem = Callable[[float, float], float]


class Gibbs:
    """The sample and the budget of a PAC-Bayes call, after every adjustment."""

    def __init__(self, given: Given) -> None:
        self.given = given
        self.samples = given.required("samples") - given.get("prior_samples", 0)
        if self.samples < 1:
            raise given.refusal("prior_samples", "it is part of --samples; give fewer than that")
        self.colours = float(given.get("chromatic_number", 1))
        if self.colours > self.samples:
            raise given.refusal("chromatic_number", "more than the examples; give at most as many")
        self.losses, _, self.notices = terms.observed(given, self.samples)
        self.budget = _budget(given)
        self.risk = self.corrected(self.losses.risk)
        self.independent = self.samples / self.colours

    def corrected(self, risk: float) -> float:
        if "mc_samples" not in self.given:
            return risk
        log_delta = math.log(self.budget.spent["monte_carlo"])
        return pac_bayes.monte_carlo_risk(risk, self.given["mc_samples"], log_delta)

    def cost(self, kl: float, samples: float) -> float:
        exact = self.given.get("constant") == "exact"
        return pac_bayes.cost(kl, samples, self.budget.log_upper, exact)

    def theorem(self, name: str, kl: float) -> Theorem:
        return lambda risk, n: pac_bayes.SAME_EVENT[name](risk, self.cost(kl, n), n)

    def certify(self, theorem: Theorem, *assumptions: str, **fields: Any) -> Certificate:
        given = self.given
        stated = [*_assumptions(given), *assumptions]
        limit = terms.risk_limit(given)
        claim = Claim(given, self.budget, limit, GIBBS_SUBJECT, GIBBS_QUANTITY, stated)

        def bound_of(losses: Losses) -> float:
            return theorem(self.corrected(losses.risk), losses.samples / self.colours)

        bound = bound_of(self.losses)
        if advice.wanted(claim, bound):
            fields |= advice.by_search(claim, self.losses, bound_of)
        return certify(
            claim,
            bound,
            method=given.command,
            empirical_risk=self.losses.risk,
            corrected_risk=self.risk if "mc_samples" in given else None,
            samples=self.samples,
            errors=self.losses.errors,
            notices=self.notices,
            **fields,
        )

    def other_methods(self, kl: float) -> dict[str, float] | None:
        if self.given.brief:
            return None
        cost = self.cost(kl, self.independent)
        return {
            name: bound(self.risk, cost, self.independent)
            for name, bound in pac_bayes.SAME_EVENT.items()
            if name != self.given.command
        }


def kl_family(given: Given) -> Certificate:
    """`seeger` or `mcallester`."""
    if given.get("constant") == "exact":
        given.forbid("chromatic_number", reason="--constant exact needs independence; drop one")
    gibbs, kl = Gibbs(given), terms.kl_nats(given)
    return gibbs.certify(
        gibbs.theorem(given.command, kl), kl=kl, other_methods=gibbs.other_methods(kl)
    )


def catoni(given: Given) -> Certificate:
    gibbs, kl = Gibbs(given), terms.kl_nats(given)
    log_delta, samples = gibbs.budget.log_upper, gibbs.independent
    fields = {"kl": kl, "other_methods": gibbs.other_methods(kl)}
    choice = given.at_most_one("lambda_", "grid_ratio")
    if choice == "lambda_":
        fixed = float(given["lambda_"])
        return gibbs.certify(
            lambda risk, n: pac_bayes.catoni_bound(risk, kl, n, log_delta, fixed),
            "Lambda was fixed before the examples were seen; tuned on them, this is no bound.",
            lambda_=fixed,
            **fields,
        )
    if choice == "grid_ratio":
        log_ratio = float(Context(30).ln(given["grid_ratio"]))
        return gibbs.certify(
            lambda risk, n: pac_bayes.catoni_grid(risk, kl, n, log_delta, log_ratio)[0],
            "The grid's ratio was fixed before the examples were seen.",
            lambda_=pac_bayes.catoni_grid(gibbs.risk, kl, samples, log_delta, log_ratio)[1],
            **fields,
        )
    best = pac_bayes.catoni_best_lambda(gibbs.risk, gibbs.cost(kl, samples), samples)
    gibbs.notices.append(
        f"The best lambda is {show(best) if best else 'infinite'}. Choosing it on the data is paid "
        "for with ln(2 sqrt(n)), which makes this bound equal to Seeger's."
    )
    return gibbs.certify(gibbs.theorem("seeger", kl), lambda_=best, **fields)


def renyi(given: Given) -> Certificate:
    gibbs, divergence = Gibbs(given), float(given.required("divergence"))
    order = given.get("order", 2)
    conjugate = float(EXACT.divide(order, EXACT.subtract(order, 1)))
    log_delta = gibbs.budget.log_upper
    return gibbs.certify(
        lambda risk, n: pac_bayes.renyi_bound(risk, divergence, n, log_delta, conjugate),
        "The order was fixed before the examples were seen.",
        # The KL divergence is at most the Rényi divergence of any order above 1.
        other_methods=gibbs.other_methods(kl=divergence),
    )


def _budget(given: Given) -> Budget:
    delta = terms.total_delta(given)
    budget = Budget.of(float(delta))
    if "mc_samples" in given:
        for_draws = given.get("mc_delta", EXACT.divide(delta, 5))
        left = float(EXACT.subtract(delta, for_draws))
        if left < 1e-305:
            reason = f"it comes out of the total delta, {show(float(delta))}; give less than that"
            raise given.refusal("mc_delta", reason)
        spent = {"bound": left, "monte_carlo": float(for_draws)}
        budget = Budget.of(left)._replace(delta=float(delta), spent=spent)
    else:
        given.forbid("mc_delta", reason="it pays for --mc-samples; add that")
    if "priors" in given:
        budget = budget.shared(given["priors"].log, "other_priors")
    if "prior_index" in given:
        budget = budget.shared(pac_bayes.prior_index_cost(given["prior_index"]), "other_indices")
    return budget


def _assumptions(given: Given) -> list[str]:
    stated = [INDEPENDENT, "The loss lies in [0, 1]."]
    if "chromatic_number" in given:
        stated[0] = (
            "The examples come from the population that the claim is about, and the fractional "
            "chromatic number of their dependency graph is at most the one given."
        )
    prior = "The list of priors" if given.keys() & {"priors", "prior_index"} else "The prior"
    if learnt_on := given.get("prior_samples"):
        stated.append(
            f"{prior} depends on {learnt_on:,} examples only. They are independent of all the "
            "others, on which the risk was measured."
        )
    else:
        stated.append(f"{prior} was fixed without seeing these examples.")
    if "mc_samples" in given:
        stated.append("The draws were independent, and made after the posterior was chosen.")
    else:
        stated.append(
            "The empirical risk is the exact mean over the posterior; if it was estimated by "
            "sampling, give --mc-samples."
        )
    return stated
