"""Bounds on the error over a fixed set of examples, from a subset that was drawn at random.

Each example's result is taken to be fixed, so the only chance is in which ones were drawn.
"""

import math
from fractions import Fraction

from pacbound.numerics.hypergeometric import most_wrong


def fixed_set_upper(errors: int, samples: int, size: int, log_delta: float) -> float:
    """The error on all `size` examples is at most this, but with probability delta."""
    return share_up(most_wrong(errors, samples, size, log_delta), size)


def fixed_set_lower(errors: int, samples: int, size: int, log_delta: float) -> float:
    """It is at least this, but with probability delta."""
    return _share(size - most_wrong(samples - errors, samples, size, log_delta), size, -1)


def share_up(count: int, size: int) -> float:
    return _share(count, size, 1)


def _share(count: int, size: int, side: int) -> float:
    """Rounded to one side, unless it is a short decimal: 30 of 1,000 must meet a limit of 3%."""
    exact, share = Fraction(count, size), count / size
    if Fraction(repr(share)) == exact:
        return share
    # One step puts both the float and the decimal that it is printed as on that side.
    return math.nextafter(share, side * math.inf)
