"""Weighs the members of an ensemble, and bounds the result."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple, assert_never

import numpy as np

from pacbound.claims.claim import Claim
from pacbound.claims.proof import Proof
from pacbound.doubts import (
    AnswersNearlyRight,
    Effect,
    ExamplesChanged,
    ExamplesLost,
    RowsMarked,
    RowsMissing,
    RowsRepeated,
    RowsWithoutId,
    Unknown,
    ValuesAreShares,
)
from pacbound.errors import InputError
from pacbound.messages import Phrase
from pacbound.models import ensemble_bounds
from pacbound.models.ensembles import Floats
from pacbound.models.members import Members, check_left_out, looks_trained_on, read_members
from pacbound.results.certificate import Certificate

_ALL_ERRORS = "Every loss is 0 or 1, so the risk is an error rate."
_TOO_GOOD = (
    "The members, or their vote, are nearly perfect here. If they were trained on these rows, this "
    "is no bound: use fresh rows, or leave their training rows blank and add --out-of-bag."
)
_BOUNDS_ON_LOSSES = {
    "gibbs": ensemble_bounds.gibbs,
    "best": ensemble_bounds.best,
    "vote": ensemble_bounds.vote,
}


class Prior(NamedTuple):
    masses: Sequence[Decimal]
    #: The option as the user gave it.
    typed: Phrase


class Weighing(NamedTuple):
    file: object
    method: str
    ignored: Sequence[str]
    prior: Prior | None
    #: Smaller probabilities are raised to this.
    floor: float
    is_out_of_bag: bool
    trust: Sequence[str]

    @property
    def has_losses(self) -> bool:
        """Otherwise the cells are probabilities of the true label."""
        return self.method in _BOUNDS_ON_LOSSES


def prove_ensemble(weighing: Weighing, claim: Claim) -> Proof[Certificate]:
    """Read the members' results, fit their weights, and bound what the method is about."""
    members = read_members(
        weighing.file,
        weighing.ignored,
        weighing.trust,
        need_errors=weighing.method == "vote",
        is_out_of_bag=weighing.is_out_of_bag,
    )
    matrix = members.matrix
    record = replace(_certified(weighing, claim, matrix), method=weighing.method)
    if weighing.method == "gibbs" and (np.isin(matrix, (0, 1)) | np.isnan(matrix)).all():
        assumptions = [*record.assumptions, _ALL_ERRORS]
        record = replace(record, assumptions=assumptions, losses_are_errors=True)

    def holds_despite(effects: Sequence[Effect]) -> bool:
        worst = _in_worst_case(weighing, members, effects)
        if worst is None:
            return False
        return _certified(weighing, claim._replace(brief=True), worst).verdict == "pass"

    record = replace(record, models=members.names, notices=_notices(weighing, matrix))
    return Proof(record, members.account, holds_despite)


def _certified(weighing: Weighing, claim: Claim, matrix: Floats) -> Certificate:
    models = matrix.shape[1]
    prior = np.array(weighing.prior.masses if weighing.prior else [1] * models, dtype=float)
    if weighing.prior and len(prior) != models:
        reason = f"there are {models:,} models; give one mass for each, in their order"
        raise InputError(weighing.prior.typed, f": {reason}")
    has_mass = prior > 1e-300  # A model without prior mass can get no weight.
    prior = prior[has_mass] / math.fsum(prior)
    if not has_mass.all():
        matrix = matrix[:, has_mass]
    if weighing.has_losses:
        record = _BOUNDS_ON_LOSSES[weighing.method](claim, matrix, prior)
    else:
        is_bayes = weighing.method == "bayes"
        record = ensemble_bounds.log_loss(claim, matrix, prior, weighing.floor, is_bayes)
    weights = np.zeros(models)
    weights[has_mass] = record.weights
    return replace(record, weights=weights.tolist())


def _in_worst_case(
    weighing: Weighing, members: Members, effects: Sequence[Effect]
) -> Floats | None:
    """Return the matrix if all these effects came true, or None if no pass would survive."""
    matrix = members.matrix.copy()
    is_kept = np.ones(len(matrix), np.bool_)
    lost = 0
    for effect in effects:
        match effect:
            case RowsMissing():
                lost += effect.rows
            case RowsWithoutId():
                is_kept[effect.rows] = False
            case RowsRepeated():
                if weighing.is_out_of_bag:  # A model may have been trained on the other copy.
                    return None
                firsts = [first for first, *others in effect.groups for _ in others]
                repeats = [row for _, *others in effect.groups for row in others]
                worse = np.maximum if weighing.has_losses else np.minimum
                worse.at(matrix, firsts, matrix[repeats])
                is_kept[repeats] = False
            case RowsMarked():
                return None  # A matrix does not keep which rows those are.
            case (
                ExamplesLost()
                | ExamplesChanged()
                | AnswersNearlyRight()
                | ValuesAreShares()
                | Unknown()
            ):
                return None
            case _:
                assert_never(effect)
    worst_rows = np.full((lost, matrix.shape[1]), 1.0 if weighing.has_losses else 0.0)
    matrix = np.vstack([matrix[is_kept], worst_rows])
    if weighing.is_out_of_bag:
        check_left_out("", members.names, ~np.isnan(matrix), in_pairs=weighing.method == "vote")
    return matrix


def _notices(weighing: Weighing, matrix: Floats) -> list[str]:
    notices = []
    if weighing.has_losses and np.nanmean(matrix) > 0.5:
        notices.append("Most losses are high. A cell is a loss: 1 for wrong, 0 for right.")
    losses = matrix if weighing.has_losses else 1 - matrix
    if not weighing.is_out_of_bag and looks_trained_on(losses):
        notices.append(_TOO_GOOD)
    return notices
