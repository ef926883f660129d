"""`ensemble`: posteriors over the columns of a matrix of results, each with its certificate."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pacbound.bounds import pac_bayes
from pacbound.bounds.holdout import Losses
from pacbound.errors import FileError, InputError, quoted
from pacbound.models import ensembles
from pacbound.models.ensembles import Floats
from pacbound.numerics.rounding import round_up
from pacbound.options.flags import Given
from pacbound.readers.arrays.matrix import data_columns, read_matrix
from pacbound.readers.columns import positions_named
from pacbound.readers.detect import open_table
from pacbound.results.certificate import Certificate
from pacbound.results.units import Units
from pacbound.workflows import advice, terms
from pacbound.workflows.calculators.holdout import certify_losses
from pacbound.workflows.calculators.pac_bayes import GIBBS_SUBJECT
from pacbound.workflows.certify import INDEPENDENT, Claim, certify
from pacbound.workflows.files.roles import PLAIN_NAMES

MAX_MODELS = 5000
# Covers the rounding in means of many terms, for which numpy's pairwise sums need some 30 ulps.
_SUMMING = 1e-13

_CLIPPED = "cross-entropy, in nats, of the weighted mean of the clipped probabilities"
_CLAIMS = {
    "gibbs": (
        GIBBS_SUBJECT,
        "true risk of the Gibbs classifier, which draws a model by these weights for each "
        "prediction; not the risk of their vote",
    ),
    "best": ("the true risk of the best model", "true risk of the one model that did best here"),
    "vote": ("the true error of the weighted vote", "true error of the weighted majority vote"),
    "bayes": ("the true clipped cross-entropy", f"{_CLIPPED}, under the Bayes posterior"),
    "second-order": ("the true clipped cross-entropy", f"{_CLIPPED}, under the fitted posterior"),
}


def ensemble(given: Given) -> Certificate:
    if "file" not in given or "method" not in given:
        raise InputError(
            "ensemble needs a FILE and --method: gibbs, best or vote for losses, "
            "bayes or second-order for probabilities of the true label"
        )
    claim = _claim(given)
    with open_table(given["file"]) as table:
        positions = data_columns(table, given.get("ignore", ()))
        if labels := set(positions_named(table, PLAIN_NAMES["label"])).intersection(positions):
            raise FileError(
                f"{table.name}: the column {quoted(table.columns[min(labels)])} looks like labels, "
                "but each column must hold one model's losses or probabilities; see --ignore"
            )
        if len(positions) > MAX_MODELS:
            raise FileError(f"{table.name} has over {MAX_MODELS:,} columns; give a row per example")
        matrix = np.asfortranarray(read_matrix(table, positions, within=(0, 1))[0])
        models = [table.columns[position] for position in positions]
        source = {"name": table.name, "format": table.format, "sha256": table.sha256()}
        source_rows = {"rows_read": len(matrix), "rows_missing": 0, "rows_filtered": 0}
    if given["method"] == "vote":
        _require_errors(table.name, matrix, models)
    method = {"gibbs": _gibbs, "best": _best, "vote": _vote}.get(given["method"], _log_loss)
    record = method(claim, matrix)
    notices = list(table.notices)
    if claim.units.unit == "rate" and matrix.mean() > 0.5:
        notices.append("Most losses are high. A cell is a loss: 1 for wrong, 0 for right.")
    return replace(
        record,
        method=given["method"],
        models=models,
        notices=notices,
        sources=[{**source, "columns": {}, **source_rows}],
    )


def _claim(given: Given) -> Claim:
    subject, quantity = _CLAIMS[given["method"]]
    assumptions = [INDEPENDENT, "The models were trained and listed without these examples."]
    claim = Claim(given, terms.budget_of(given), None, subject, quantity, assumptions)
    if given["method"] in ("gibbs", "best", "vote"):
        reason = "it is for --method bayes or second-order; gate a risk with --max-risk"
        given.forbid("min_probability", "max_loss", reason=reason)
        return claim._replace(limit=terms.risk_limit(given))
    given.forbid("max_risk", "min_accuracy", reason="this bounds a log loss; use --max-loss")
    floor = _floor(given)
    if not 1e-300 <= floor <= 0.99:
        raise given.refusal("min_probability", "give a small positive number, such as 0.001")
    limit = float(given["max_loss"]) if "max_loss" in given else None
    if limit is not None and limit >= -math.log(floor):
        raise given.refusal("max_loss", "any clipped loss would pass; lower it")
    assumptions.append(
        f"Probabilities are clipped below at {floor:g}, a floor chosen beforehand. Unclipped, the "
        "log loss may be infinite."
    )
    return claim._replace(limit=limit, units=Units("nats"), ceiling=-math.log(floor))


def _floor(given: Given) -> float:
    return float(given.get("min_probability", 0.001))


def _require_errors(name: str, matrix: Floats, models: Sequence[str]) -> None:
    between = np.argwhere((matrix > 0) & (matrix < 1))
    if len(between):
        row, column = between[0]
        raise FileError(
            f"{name}, example {row + 1}, column {quoted(models[column])}: a vote needs losses of "
            f"0 or 1, not {matrix[row, column]:g}; use --method gibbs"
        )


def _best(claim: Claim, losses: Floats) -> Certificate:
    (samples, size), best = losses.shape, int(losses.mean(axis=0).argmin())
    observed = Losses(samples, math.fsum(losses[:, best]) / samples)
    if np.isin(losses, (0, 1)).all():
        observed = Losses.of_errors(int(losses[:, best].sum()), samples)
    given = claim.given.extended({})
    del given["method"]
    budget = claim.budget.shared(math.log(size), "other_models")
    weights = [float(column == best) for column in range(size)]
    record = certify_losses(claim._replace(given=given, budget=budget), observed, None)
    return replace(record, weights=weights, kl=math.log(size), inputs=claim.given.echo())


def _gibbs(claim: Claim, losses: Floats) -> Certificate:
    risks, samples = losses.mean(axis=0), len(losses)
    weights = ensembles.gibbs_posterior(risks, samples, _fixed_cost(claim, samples))
    risk = min(1.0, math.fsum(weights * risks))
    return _certified(claim, weights, samples, risk * (1 + _SUMMING), empirical_risk=risk)


def _vote(claim: Claim, losses: Floats) -> Certificate:
    tandem, samples = ensembles.tandem_losses(losses), len(losses)
    weights = ensembles.pair_posterior(tandem, samples, _fixed_cost(claim, samples))
    both_wrong = float(weights @ tandem @ weights)
    outvoted = float(np.mean(losses @ weights >= 0.5 - 1e-12))
    fields: dict[str, Any] = {"empirical_risk": outvoted, "tandem_risk": both_wrong}
    # A dot product is off by at most an ulp for each term.
    both_wrong *= 1 + _SUMMING + len(weights) * 2.0**-51
    return _certified(claim, weights, samples, both_wrong, copies=2, factor=4.0, **fields)


def _log_loss(claim: Claim, chances: Floats) -> Certificate:
    chances, samples = np.maximum(chances, _floor(claim.given)), len(chances)
    risks, variances = -np.log(chances).mean(axis=0), ensembles.pair_variances(chances)
    if is_bayes := claim.given["method"] == "bayes":
        weights = ensembles.exponential_weights(samples * risks)
    else:
        pair_risks = ((risks[:, None] + risks) / 2 - variances) / claim.ceiling
        weights = ensembles.pair_posterior(pair_risks, samples, _fixed_cost(claim, samples))
    risk, variance = math.fsum(weights * risks), float(weights @ variances @ weights)
    # The products behind V are summed in sequence, so allow an ulp for each example.
    credit = 0.0 if is_bayes else variance * (1 - samples * 2.0**-52)
    return _certified(
        claim,
        weights,
        samples,
        (risk * (1 + _SUMMING) - credit) / claim.ceiling,
        copies=1 if is_bayes else 2,
        factor=claim.ceiling,
        empirical_risk=risk,
        log_evidence=ensembles.log_mean_exp(-samples * risks),
        elbo=-(samples * risk + ensembles.kl_from_uniform(weights)),
        variance_term=variance,
        cross_entropy=float(-np.log(chances @ weights).mean()),
    )


def _fixed_cost(claim: Claim, samples: int) -> float:
    return pac_bayes.cost(0.0, samples, claim.budget.log_upper)


def _certified(
    claim: Claim,
    weights: Floats,
    samples: int,
    risk: float,
    copies: int = 1,
    factor: float = 1.0,
    **fields: Any,
) -> Certificate:
    """`factor` times Seeger's bound, for a loss of `copies` independent draws from the weights."""
    kl, risk = ensembles.kl_from_uniform(weights), min(max(risk, 0.0), 1.0)

    def bound_at(n: int, theorem: str = "seeger") -> float:
        cost = pac_bayes.cost(copies * kl * (1 + _SUMMING), n, claim.budget.log_upper)
        return min(claim.ceiling, round_up(factor * pac_bayes.SAME_EVENT[theorem](risk, cost, n)))

    bound = bound_at(samples)
    fields["other_methods"] = {"mcallester": bound_at(samples, "mcallester")}
    if advice.wanted(claim, bound):
        fields |= advice.by_examples(claim, factor * risk, samples, bound_at)
    return certify(
        claim, bound, method=None, samples=samples, weights=weights.tolist(), kl=kl, **fields
    )
