"""Certifies each way of weighing the members of an ensemble.

A loss is NaN where the model was trained on the row. Each model, or pair, is then measured on the
rows that it has not seen, and n is the least such number (Masegosa et al. 2020).
"""

import math
from dataclasses import replace

import numpy as np

from pacbound.bounds import pac_bayes
from pacbound.bounds.budget import Budget
from pacbound.bounds.holdout import Losses
from pacbound.claims.certify import certify, certify_metric
from pacbound.claims.claim import Claim
from pacbound.metrics.advice import by_examples
from pacbound.metrics.mean import Mean, Sample
from pacbound.metrics.metric import Interval, Observed
from pacbound.models import ensembles
from pacbound.models.ensembles import Floats
from pacbound.numerics.rounding import round_up
from pacbound.results.certificate import Certificate

# Covers the rounding in means of many terms, for which numpy's pairwise sums need some 30 ulps.
_SUMMING = 1e-13


def best(claim: Claim, losses: Floats, prior: Floats) -> Certificate:
    """The model whose bound is least, when each gets its prior's share of delta."""
    are_errors = bool((np.isin(losses, (0, 1)) | np.isnan(losses)).all())
    is_uniform = bool((prior == prior[0]).all())

    def candidate(index: int) -> tuple[Sample, Budget]:
        own = losses[~np.isnan(losses[:, index]), index]
        seen = Losses(len(own), math.fsum(own) / len(own))
        seen = Losses.of_errors(int(own.sum()), len(own)) if are_errors else seen
        if is_uniform:
            return Sample(seen, None), claim.budget.split(len(prior), "other_models")
        return Sample(seen, None), claim.budget.shared(cost(index), "other_models")

    def cost(index: int) -> float:
        return math.log(len(prior)) if is_uniform else -math.log(prior[index]) * (1 + _SUMMING)

    winner = int(np.nanmean(losses, axis=0).argmin())
    if not is_uniform or np.isnan(losses).any():
        winner = min(range(len(prior)), key=lambda index: Mean().bound(*candidate(index)).upper)
    sample, budget = candidate(winner)
    record = certify_metric(claim._replace(budget=budget), Mean(), sample)
    return replace(record, weights=[float(i == winner) for i in range(len(prior))], kl=cost(winner))


def gibbs(claim: Claim, losses: Floats, prior: Floats) -> Certificate:
    risks, samples = np.nanmean(losses, axis=0), int((~np.isnan(losses)).sum(axis=0).min())
    weights = ensembles.gibbs_posterior(prior, risks, samples, _fixed_cost(claim, samples))
    risk = min(1.0, math.fsum(weights * risks))
    return _certified(claim, prior, weights, Observed(risk, samples), risk * (1 + _SUMMING))


def vote(claim: Claim, losses: Floats, prior: Floats) -> Certificate:
    unseen, rows = ~np.isnan(losses), np.array(float(len(losses)))
    if not unseen.all():
        losses, rows = np.nan_to_num(losses), unseen.T.astype(float) @ unseen
    # For each pair of models, the share of their rows that both get wrong.
    tandem, samples = losses.T @ losses / rows, int(rows.min())
    weights = ensembles.pair_posterior(prior, tandem, samples, _fixed_cost(claim, samples))
    both_wrong = float(weights @ tandem @ weights)
    voting = np.ones(len(losses)) if unseen.all() else unseen @ weights
    is_outvoted = (losses @ weights >= voting * (0.5 - 1e-12))[voting > 0]
    outvoted = Observed(float(is_outvoted.mean()), samples)
    # A dot product is off by at most an ulp for each term.
    risk = both_wrong * (1 + _SUMMING + len(weights) * 2.0**-51)
    record = _certified(claim, prior, weights, outvoted, risk, copies=2, factor=4.0)
    return replace(record, tandem_risk=both_wrong)


def log_loss(
    claim: Claim, chances: Floats, prior: Floats, floor: float, is_bayes: bool
) -> Certificate:
    chances, samples = np.maximum(chances, floor), len(chances)
    risks, variances = -np.log(chances).mean(axis=0), ensembles.pair_variances(chances)
    if is_bayes:
        weights = ensembles.exponential_weights(prior, samples * risks)
    else:
        pair_risks = ((risks[:, None] + risks) / 2 - variances) / claim.ceiling
        weights = ensembles.pair_posterior(prior, pair_risks, samples, _fixed_cost(claim, samples))
    risk, variance = math.fsum(weights * risks), float(weights @ variances @ weights)
    # The products behind V are summed in sequence, so allow an ulp for each example.
    credit = 0.0 if is_bayes else variance * (1 - samples * 2.0**-52)
    scaled, copies = (risk * (1 + _SUMMING) - credit) / claim.ceiling, 1 if is_bayes else 2
    return replace(
        _certified(claim, prior, weights, Observed(risk, samples), scaled, copies, claim.ceiling),
        log_evidence=ensembles.log_mean_exp(prior, -samples * risks),
        elbo=-(samples * risk + ensembles.kl_from(prior, weights)),
        variance_term=variance,
        cross_entropy=float(-np.log(chances @ weights).mean()),
    )


def _fixed_cost(claim: Claim, samples: int) -> float:
    return pac_bayes.cost(0.0, samples, claim.budget.log_upper)


def _certified(
    claim: Claim,
    prior: Floats,
    weights: Floats,
    seen: Observed,
    risk: float,
    copies: int = 1,
    factor: float = 1.0,
) -> Certificate:
    """`factor` times Seeger's bound, for a loss of `copies` independent draws from the weights."""
    kl, risk = ensembles.kl_from(prior, weights), min(max(risk, 0.0), 1.0)

    def bound_at(n: int, theorem: str = "seeger") -> float:
        cost = pac_bayes.cost(copies * kl * (1 + _SUMMING), n, claim.budget.log_upper)
        return min(claim.ceiling, round_up(factor * pac_bayes.SAME_EVENT[theorem](risk, cost, n)))

    interval = Interval("seeger", bound_at(seen.samples))
    limit = claim.missed_limit(interval)
    advice = None if limit is None else by_examples(factor * risk, seen.samples, bound_at, limit)
    others = {"mcallester": bound_at(seen.samples, "mcallester")}
    return replace(certify(claim, interval, seen, others, advice), weights=weights.tolist(), kl=kl)
