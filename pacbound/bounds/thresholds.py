"""Which thresholds of a fixed grid are proved to have a precision."""

import math
from collections.abc import Iterable, Iterator
from decimal import Decimal

from pacbound.numerics.binomial import binomial_upper

#: From the top down, and finest where probabilities are near 0 or 1.
GRID = [Decimal(f"{1 / (1 + math.exp(-step / 10)):.6f}") for step in range(100, -101, -1)]


def fallback(counts: Iterable[tuple[int, int]], limit: float, log_delta: float) -> Iterator[bool]:
    """Whether each point proves an error rate of at most `limit`, from its errors and rows.

    Each has an equal share of delta, and the whole level of the one before if that passed
    (Wiens 2003). So all of those that pass are right, but with probability delta.
    """
    shares = 0
    for errors, rows in counts:
        shares += 1
        log_level = log_delta + math.log(shares / len(GRID))
        passed = rows > 0 and binomial_upper(errors, rows, log_level) <= limit
        shares = shares if passed else 0
        yield passed
