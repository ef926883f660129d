"""Tells after which rows a sequential bound is worth working out.

Finding a bound takes a search, but the wealth of the bets at the limit takes a few additions.
"""

from typing import TYPE_CHECKING, NamedTuple

from pacbound.bounds.budget import Budget
from pacbound.examples import ONE, Example, widened
from pacbound.metrics.mean import Mean
from pacbound.numerics.betting import Loss, Wealth
from pacbound.numerics.rounding import EXACT
from pacbound.rows.block import Block

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

#: Before so many rows, and in smaller blocks, numpy would not repay its cost.
_ROWS_BEFORE_ARRAYS = 5000
_FEW_ROWS = 64


class _Stakes(NamedTuple):
    """What a row adds to the bets that the loss is below the limit, and that it is above."""

    below: Loss | None
    above: Loss | None


class Lookout:
    def __init__(self, metric: Mean, budget: Budget, limit: float) -> None:
        self._metric = metric
        limit = max(limit, 1e-300)
        self._below = Wealth(limit, 1 - limit, budget.log_upper)
        self._above = Wealth(1 - limit, limit, budget.log_lower)
        #: How many of the rows so far bear on either bound.
        self.rows = 0

    def advance(self, block: Block, is_looking: bool) -> tuple[int, bool]:
        """Take a block's rows up to the first that may bring a verdict, or else all of them.

        Returns how many it took, and whether a verdict may have been reached.
        """
        is_large = block.size > _FEW_ROWS and self.rows >= _ROWS_BEFORE_ARRAYS
        if is_large or (block.values is not None and block.size > 1):
            return self._advance_by_arrays(block, is_looking)
        for taken, example in enumerate(block.examples(), 1):
            below, above = self._stakes(example)
            if below:
                self._below.add(below)
            if above:
                self._above.add(above)
            if below or above:
                self.rows += 1
                if is_looking and (self._below.is_near_target() or self._above.is_near_target()):
                    return taken, True
        return block.size, False

    def _stakes(self, example: Example | None) -> _Stakes:
        if example is None or example.dropped:
            return _Stakes(None, None)
        in_worst, in_best = self._metric.counts_in(example)
        below = float(example.worst), float(EXACT.subtract(ONE, example.worst))
        above = float(EXACT.subtract(ONE, example.best)), float(example.best)
        return _Stakes(below if in_worst else None, above if in_best else None)

    def _advance_by_arrays(self, block: Block, is_looking: bool) -> tuple[int, bool]:
        import numpy as np

        stakes = self._stake_array(block)
        counts = ~np.isnan(stakes[:, :, 0])
        sides = [(self._below, 0), (self._above, 1)]
        last = None
        for wealth, side in sides if is_looking else ():
            (rows,) = counts[:, side].nonzero()
            found = wealth.first_near_target(*stakes[rows, side].T)
            if found is not None and (last is None or rows[found] < last):
                last = int(rows[found])
        taken = block.size if last is None else last + 1
        for wealth, side in sides:
            wealth.add_all(*stakes[:taken][counts[:taken, side], side].T)
        self.rows += int(counts[:taken].any(axis=1).sum())
        return taken, last is not None

    def _stake_array(self, block: Block) -> "NDArray[np.float64]":
        """Return each row's `_Stakes`, with NaN on a side that it does not bear on."""
        import numpy as np

        codes, positions = np.unique(block.code_array(), return_inverse=True)
        of_kinds = [self._stakes(block.kinds[code].example) for code in codes.tolist()]
        absent = np.nan, np.nan
        stakes = np.array([[side or absent for side in kind] for kind in of_kinds])[positions]
        if block.values is not None and block.scale:
            own = ~np.isnan(block.values)
            values = widened(block.values[own])
            span = float(block.scale.span)
            losses = np.clip((values - float(block.scale.best)) / span, 0, 1)
            rests = np.clip((float(block.scale.worst) - values) / span, 0, 1)
            stakes[own] = np.array([[losses, rests], [rests, losses]]).transpose(2, 0, 1)
        return stakes
