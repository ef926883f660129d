"""The refusals that several bounds share."""

import math
from collections.abc import Collection

from pacbound.errors import InputError

#: Up to here, counts and their sums are exact as floats.
MOST_EXAMPLES = 10**15

BAD_COUNTS = "each count must be a whole number of 0 or more, and their sum at most 10^15"


def require_delta(log_delta: float) -> None:
    """Raise InputError unless this is the logarithm of a delta above 0 and at most 1/2."""
    if not -math.inf < log_delta <= math.log(0.5):
        raise InputError(
            f"log_delta is {log_delta}; give ln delta, for a delta above 0 and at most 1/2"
        )


def require_counts(counts: Collection[int]) -> None:
    """Raise InputError unless these can be numbers of examples."""
    are_whole = all(count >= 0 and count % 1 == 0 for count in counts)
    if not are_whole or sum(counts) > MOST_EXAMPLES:
        raise InputError(BAD_COUNTS)
