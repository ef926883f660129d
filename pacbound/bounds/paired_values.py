"""Two models' numbers on the same rows, as the paired bounds take them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pacbound.bounds._preconditions import BAD_COUNTS, MOST_EXAMPLES
from pacbound.errors import InputError

Floats = NDArray[np.float64]


class PairedValues(NamedTuple):
    """One entry for each row, in any order. A missing number is NaN."""

    new: ArrayLike
    old: ArrayLike
    #: How many examples each row stands for. None if each stands for one.
    counts: ArrayLike | None = None

    def swapped(self) -> "PairedValues":
        """Return the same rows with the two models exchanged."""
        return PairedValues(self.old, self.new, self.counts)

    def arrays(self) -> tuple[Floats, Floats, Floats]:
        """Return new, old and counts for the rows that occur. Raises InputError if they are bad."""
        new = np.asarray(self.new, np.float64)
        old = np.asarray(self.old, np.float64)
        counts = np.ones(new.shape) if self.counts is None else np.asarray(self.counts, np.float64)
        if new.ndim != 1 or not new.shape == old.shape == counts.shape:
            raise InputError("new, old and counts must be flat arrays with one entry for each row")
        if self.counts is None:
            return new, old, counts
        require_count_array(counts)
        occurs = counts > 0
        return new[occurs], old[occurs], counts[occurs]


def require_count_array(counts: Floats) -> None:
    """Raise InputError unless these can be numbers of examples."""
    are_whole = ((counts >= 0) & (counts == np.floor(counts))).all()
    if not are_whole or counts.sum() > MOST_EXAMPLES:
        raise InputError(BAD_COUNTS)
