"""Which thresholds of a fixed grid are proved to have a precision."""

import math
from collections.abc import Iterable, Iterator
from decimal import Decimal

from pacbound.numerics.binomial import binomial_upper

#: From the top down, and finest where probabilities are near 0 or 1.
GRID = [Decimal(f"{1 / (1 + math.exp(-step / 10)):.6f}") for step in range(100, -101, -1)]


def fallback(counts: Iterable[tuple[int, int]], limit: float, log_delta: float) -> Iterator[bool]:
    """Yield, for each point of `GRID`, whether it is proved to have an error rate within a limit.

    Each has an equal share of delta, and the whole level of the one before if that passed. So the
    chance that any point passes wrongly is at most delta.

    Args:
        counts: The errors and the rows at each point, in an order that was fixed before the data.
            There may be no more points than `GRID` has.
        limit: The error rate to prove.
        log_delta: ln delta.

    Source:
        Wiens 2003.
    """
    shares = 0
    for errors, rows in counts:
        shares += 1
        log_level = log_delta + math.log(shares / len(GRID))
        passed = rows > 0 and binomial_upper(errors, rows, log_level) <= limit
        if not passed:
            shares = 0
        yield passed
