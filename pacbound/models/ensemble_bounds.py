"""Reads the members of an ensemble, and certifies each way of weighing them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pacbound.bounds import pac_bayes
from pacbound.bounds.holdout import Losses
from pacbound.claims.certify import certify, certify_metric
from pacbound.claims.claim import Claim
from pacbound.errors import FileError, quoted
from pacbound.examples.roles import PLAIN_NAMES
from pacbound.metrics.advice import by_examples
from pacbound.metrics.mean import Mean, Sample
from pacbound.metrics.metric import Interval, Observed
from pacbound.models import ensembles
from pacbound.models.ensembles import Floats
from pacbound.numerics.rounding import round_up
from pacbound.readers.arrays.matrix import data_columns, read_matrix
from pacbound.readers.columns import positions_named
from pacbound.readers.detect import open_table
from pacbound.results.certificate import Certificate, FileRead

MAX_MODELS = 5000
# Covers the rounding in means of many terms, for which numpy's pairwise sums need some 30 ulps.
_SUMMING = 1e-13


class Members(NamedTuple):
    names: Sequence[str]
    #: A row for each example, and a column for each model.
    matrix: Floats
    source: FileRead
    notices: Sequence[str]


def read_members(file: object, ignored: Sequence[str], need_errors: bool) -> Members:
    with open_table(file) as table:
        positions = data_columns(table, ignored)
        if labels := set(positions_named(table, PLAIN_NAMES["label"])).intersection(positions):
            raise FileError(
                f"{table.name}: the column {quoted(table.columns[min(labels)])} looks like labels, "
                "but each column must hold one model's losses or probabilities; see --ignore"
            )
        if len(positions) > MAX_MODELS:
            raise FileError(f"{table.name} has over {MAX_MODELS:,} columns; give a row per example")
        matrix = np.asfortranarray(read_matrix(table, positions, within=(0, 1))[0])
        names = [table.columns[position] for position in positions]
        source = FileRead(
            name=table.name,
            format=table.format,
            sha256=table.sha256(),
            columns={},
            rows_read=len(matrix),
            rows_missing=0,
            rows_filtered=0,
        )
    if need_errors and len(between := np.argwhere((matrix > 0) & (matrix < 1))):
        row, column = between[0]
        raise FileError(
            f"{table.name}, example {row + 1}, column {quoted(names[column])}: a vote needs losses "
            f"of 0 or 1, not {matrix[row, column]:g}; use --method gibbs"
        )
    return Members(names, matrix, source, table.notices)


def best(claim: Claim, losses: Floats) -> Certificate:
    (samples, size), winner = losses.shape, int(losses.mean(axis=0).argmin())
    observed = Losses(samples, math.fsum(losses[:, winner]) / samples)
    if np.isin(losses, (0, 1)).all():
        observed = Losses.of_errors(int(losses[:, winner].sum()), samples)
    claim = claim._replace(budget=claim.budget.split(size, "other_models"))
    record = certify_metric(claim, Mean(), Sample(observed, None))
    return replace(record, weights=[float(i == winner) for i in range(size)], kl=math.log(size))


def gibbs(claim: Claim, losses: Floats) -> Certificate:
    risks, samples = losses.mean(axis=0), len(losses)
    weights = ensembles.gibbs_posterior(risks, samples, _fixed_cost(claim, samples))
    risk = min(1.0, math.fsum(weights * risks))
    return _certified(claim, weights, Observed(risk, samples), risk * (1 + _SUMMING))


def vote(claim: Claim, losses: Floats) -> Certificate:
    tandem, samples = ensembles.tandem_losses(losses), len(losses)
    weights = ensembles.pair_posterior(tandem, samples, _fixed_cost(claim, samples))
    both_wrong = float(weights @ tandem @ weights)
    outvoted = Observed(float(np.mean(losses @ weights >= 0.5 - 1e-12)), samples)
    # A dot product is off by at most an ulp for each term.
    risk = both_wrong * (1 + _SUMMING + len(weights) * 2.0**-51)
    record = _certified(claim, weights, outvoted, risk, copies=2, factor=4.0)
    return replace(record, tandem_risk=both_wrong)


def log_loss(claim: Claim, chances: Floats, floor: float, is_bayes: bool) -> Certificate:
    chances, samples = np.maximum(chances, floor), len(chances)
    risks, variances = -np.log(chances).mean(axis=0), ensembles.pair_variances(chances)
    if is_bayes:
        weights = ensembles.exponential_weights(samples * risks)
    else:
        pair_risks = ((risks[:, None] + risks) / 2 - variances) / claim.ceiling
        weights = ensembles.pair_posterior(pair_risks, samples, _fixed_cost(claim, samples))
    risk, variance = math.fsum(weights * risks), float(weights @ variances @ weights)
    # The products behind V are summed in sequence, so allow an ulp for each example.
    credit = 0.0 if is_bayes else variance * (1 - samples * 2.0**-52)
    scaled, copies = (risk * (1 + _SUMMING) - credit) / claim.ceiling, 1 if is_bayes else 2
    return replace(
        _certified(claim, weights, Observed(risk, samples), scaled, copies, claim.ceiling),
        log_evidence=ensembles.log_mean_exp(-samples * risks),
        elbo=-(samples * risk + ensembles.kl_from_uniform(weights)),
        variance_term=variance,
        cross_entropy=float(-np.log(chances @ weights).mean()),
    )


def _fixed_cost(claim: Claim, samples: int) -> float:
    return pac_bayes.cost(0.0, samples, claim.budget.log_upper)


def _certified(
    claim: Claim, weights: Floats, seen: Observed, risk: float, copies: int = 1, factor: float = 1.0
) -> Certificate:
    """`factor` times Seeger's bound, for a loss of `copies` independent draws from the weights."""
    kl, risk = ensembles.kl_from_uniform(weights), min(max(risk, 0.0), 1.0)

    def bound_at(n: int, theorem: str = "seeger") -> float:
        cost = pac_bayes.cost(copies * kl * (1 + _SUMMING), n, claim.budget.log_upper)
        return min(claim.ceiling, round_up(factor * pac_bayes.SAME_EVENT[theorem](risk, cost, n)))

    interval = Interval("seeger", bound_at(seen.samples))
    limit = claim.missed_limit(interval)
    advice = None if limit is None else by_examples(factor * risk, seen.samples, bound_at, limit)
    others = {"mcallester": bound_at(seen.samples, "mcallester")}
    return replace(certify(claim, interval, seen, others, advice), weights=weights.tolist(), kl=kl)
