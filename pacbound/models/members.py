"""Reads the members of an ensemble: a column of losses or probabilities for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacbound.doubts import Doubt
from pacbound.errors import FileError, quoted
from pacbound.models.ensembles import Floats
from pacbound.readers.arrays.matrix import data_columns, read_matrix
from pacbound.readers.arrays.row_ids import RepeatedRows, RowIds
from pacbound.readers.columns import positions_named
from pacbound.readers.detect import open_table
from pacbound.results.certificate import FileRead, read_whole
from pacbound.rows.roles import PLAIN_NAMES

MAX_MODELS = 5000


class Members(NamedTuple):
    names: Sequence[str]
    #: A row for each example, and a column for each model. NaN where it was trained on the row.
    matrix: Floats
    source: FileRead
    notices: Sequence[str]
    doubts: Sequence[Doubt]
    repeats: Sequence[RepeatedRows]


def read_members(
    file: object, ignored: Sequence[str], need_errors: bool, is_out_of_bag: bool
) -> Members:
    with open_table(file) as table:
        positions = data_columns(table, ignored)
        if labels := set(positions_named(table, PLAIN_NAMES["label"])).intersection(positions):
            raise FileError(
                f"{table.name}: the column {quoted(table.columns[min(labels)])} looks like labels, "
                "but each column must hold one model's losses or probabilities; see --ignore"
            )
        if len(positions) > MAX_MODELS:
            raise FileError(f"{table.name} has over {MAX_MODELS:,} columns; give a row per example")
        ids = RowIds(table, positions)
        matrix = np.asfortranarray(
            read_matrix(table, positions, (0, 1), has_blanks=is_out_of_bag)[0]
        )
        names = [table.columns[position] for position in positions]
        repeats = ids.finish()
        source = read_whole(table.name, table.format, table.sha256(), len(matrix))
    if need_errors and len(between := np.argwhere((matrix > 0) & (matrix < 1))):
        row, column = between[0]
        raise FileError(
            f"{table.name}, example {row + 1}, column {quoted(names[column])}: a vote needs losses "
            f"of 0 or 1, not {matrix[row, column]:g}; use --method gibbs"
        )
    if is_out_of_bag:
        _check_left_out(table.name, names, ~np.isnan(matrix), need_errors)
    return Members(names, matrix, source, table.notices, table.doubts, repeats)


def worst_of_each_id(matrix: Floats, repeated: RepeatedRows, is_loss: bool) -> Floats:
    """One row for each id, with each model's highest loss or lowest probability on it."""
    worst, again = matrix.copy(), repeated.are_repeats()
    (np.maximum if is_loss else np.minimum).at(worst, repeated.firsts[again], matrix[again])
    return worst[~again]


def looks_trained_on(losses: Floats) -> bool:
    """Members do nearly perfectly on their own training rows, and their vote even more so."""
    wrong = losses > 0.5
    risks, outvoted = wrong.mean(axis=0), float((wrong.mean(axis=1) >= 0.5).mean())
    return bool(min(risks.max(), outvoted) <= 0.01 or outvoted <= min(0.05, risks.mean() / 3))


def _check_left_out(
    file: str, names: Sequence[str], left_out: NDArray[np.bool_], in_pairs: bool
) -> None:
    if left_out.all():
        raise FileError(
            f"{file} has no blank cell; with --out-of-bag, leave a model's cell blank in each row "
            "that it was trained on"
        )
    counts = left_out.T.astype(float) @ left_out if in_pairs else left_out.sum(axis=0)
    if len(none := np.argwhere(counts <= 0)):
        who = " and ".join(dict.fromkeys(quoted(names[index]) for index in none[0]))
        raise FileError(f"{file} has no row that was left out for {who}; see --ignore")
