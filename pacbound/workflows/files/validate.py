"""`validate` on a file, or on data in memory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pacbound.errors import InputError
from pacbound.numerics.rounding import EXACT
from pacbound.options.flags import Given
from pacbound.readers.detect import open_table
from pacbound.readers.table import Table
from pacbound.results.certificate import Certificate
from pacbound.results.units import Units
from pacbound.workflows import terms
from pacbound.workflows.calculators.holdout import HELD_OUT, certify_losses
from pacbound.workflows.certify import Claim
from pacbound.workflows.files.examples import examples_of_log
from pacbound.workflows.files.grading import FINE, range_of
from pacbound.workflows.files.results import Counted, Results
from pacbound.workflows.files.roles import ROLES, named_columns
from pacbound.workflows.files.slices import certify_file, discreetly, qualified, refuse_counts
from pacbound.workflows.files.tally import Tally, tally


def validate_file(given: Given) -> Certificate:
    refuse_counts(given)
    budget = terms.budget_of(given)
    with _opened(given) as table:
        results = Results(given, table)
        limit = _limit(given, results.kind)
        with discreetly(given):
            tallies = tally(_outcomes(results), table.name)

        # Only the wording depends on this, and under --adaptive not even that may.
        is_counted = "adaptive" not in given and tallies[0].worst.losses().errors is not None
        units, noun = _units(given, results.kind, is_counted)
        assumptions = terms.reuse_assumptions(given) or [HELD_OUT]
        subject, quantity = f"the true {noun}", f"true {noun} of one fixed model"
        claim = Claim(given, budget, limit, subject, quantity, assumptions, units)

        def certifier(claim: Claim, part: Tally) -> Certificate:
            record = certify_losses(claim, part.worst.losses(), part.best.losses())
            return replace(record, **_in_column_units(given, results.kind, record))

        return certify_file(qualified(claim, results), certifier, tallies, [results])


def _outcomes(results: Results) -> Iterator[Counted]:
    if log := results.table.log:
        return ((outcome, 1) for outcome in examples_of_log(results, log).values())
    return results.counted()


@contextmanager
def _opened(given: Given) -> Iterator[Table]:
    arrays = {role: given[role] for role in ROLES if not isinstance(given.get(role, ""), str)}
    if given.keys() & {"label_file", "prediction_file"}:
        given.at_most_one("file", "label_file", "score", "loss")
        if arrays.keys() & {"label", "prediction"}:
            raise InputError("labels or predictions are given twice; keep one of each")
        pair = [given.required("label_file"), given.required("prediction_file")]
        if all(isinstance(one, str) for one in pair) and len(set(map(os.path.realpath, pair))) < 2:
            raise given.refusal("prediction_file", "this is the file of labels; name the other")
        arrays |= {"label": pair[0], "prediction": pair[1]}
    if "file" in given and arrays:
        raise InputError(f"beside a file, {min(arrays)} names one of its columns; give the name")
    if "file" in given:
        with open_table(given["file"], named_columns(given)) as table:
            yield table
        return
    if not arrays:
        raise InputError("columns are named but no file is; run `pacbound validate FILE ...`")
    from pacbound.readers.arrays.columns import table_of_arrays

    names = [values for values in arrays.values() if isinstance(values, str)]
    yield table_of_arrays(arrays, " and ".join(names) or "the data")


def _limit(given: Given, kind: str) -> float | None:
    """The limit on the loss scaled to [0, 1]."""
    name = given.at_most_one(*terms.LIMITS)
    if name not in ("min_score", "max_loss"):
        return terms.risk_limit(given)
    if not name.endswith(kind):
        fitting = {"label": "--max-risk", "score": "--min-score", "loss": "--max-loss"}[kind]
        raise given.refusal(name, f"the column is a {kind}; use {fitting}")
    low, high = range_of(given)
    if given.is_percentage(name) and (low != 0 or high != 1):
        raise given.refusal(name, "give it in the column's own units, without %")
    room = (
        EXACT.subtract(high, given[name]) if kind == "score" else EXACT.subtract(given[name], low)
    )
    limit = float(FINE.divide(room, EXACT.subtract(high, low)))
    if not 0 <= limit < 1:
        outcome = "nothing" if limit < 0 else "anything"
        raise given.refusal(
            name, f"{outcome} from {low} to {high} would pass; check it and --range"
        )
    return limit


def _units(given: Given, kind: str, is_counted: bool) -> tuple[Units, str]:
    """Speak of the error where the user does, or where the column is plainly one of 0 and 1."""
    in_own_units = given.keys() & {"min_score", "max_loss"} or (
        not given.keys() & {"max_risk", "min_accuracy"} and ("range" in given or not is_counted)
    )
    if kind == "label" or not in_own_units:
        return Units("rate"), "error" if kind == "label" or is_counted else "risk"
    return _column_units(given, kind), f"mean {kind}"


def _column_units(given: Given, kind: str) -> Units:
    return Units("score" if kind == "score" else "loss", *map(float, range_of(given)))


def _in_column_units(given: Given, kind: str, record: Certificate) -> dict[str, Any]:
    if kind == "label" or record.bound is None:
        return {}
    units = _column_units(given, kind)
    field = "score_lower_bound" if kind == "score" else "loss_bound"
    return {"range": (units.low, units.high), field: units.convert_bound(record.bound)}
