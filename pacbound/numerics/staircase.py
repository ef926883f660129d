"""Products with the matrix that says which of two sets of scores beats which, in linear time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Places = NDArray[np.intp]


class Staircase(NamedTuple):
    """The matrix whose entry is 1, 1/2 or 0 as a row's score beats, ties or loses to a column's."""

    #: The columns, from the lowest score to the highest.
    order: Places
    #: For each row, how many columns are below it.
    below: Places
    #: And how many are below it or tie with it. None if no row ties with a column.
    up_to: Places | None

    def times(self, weights: Floats) -> Floats:
        """Return, for each row, the weight of the columns that it beats. A tie counts half."""
        running = np.zeros(len(weights) + 1)
        np.cumsum(weights.take(self.order), out=running[1:])
        beaten = running.take(self.below)
        if self.up_to is not None:
            beaten += running.take(self.up_to)
            beaten /= 2
        return beaten


def staircases(rows: Floats, columns: Floats) -> tuple[Staircase, Staircase]:
    """Return the staircase of the rows against the columns, and of the columns against the rows.

    Args:
        rows: Scores in any order. None is NaN.
        columns: Likewise.
    """
    row_order, column_order = rows.argsort(), columns.argsort()
    sorted_rows, sorted_columns = rows[row_order], columns[column_order]
    below = sorted_columns.searchsorted(sorted_rows, "left")
    up_to = sorted_columns.searchsorted(sorted_rows, "right")
    has_ties = not np.array_equal(below, up_to)

    def rows_with_at_most(places: Places) -> Places:
        """Return, for each sorted column, how many rows have a place at or before its own."""
        return np.bincount(places, minlength=len(columns) + 1)[:-1].cumsum()

    forward = Staircase(
        column_order,
        _unsorted(below, row_order),
        _unsorted(up_to, row_order) if has_ties else None,
    )
    backward = Staircase(
        row_order,
        _unsorted(rows_with_at_most(up_to), column_order),
        _unsorted(rows_with_at_most(below), column_order) if has_ties else None,
    )
    return forward, backward


def _unsorted(places: Places, order: Places) -> Places:
    result = np.empty_like(places)
    result[order] = places
    return result
