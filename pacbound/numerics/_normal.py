"""The z with P(N(0, 1) > z) = delta, for searches to start from. No bound rests on it.

`statistics.NormalDist` has it too, but importing that would slow every start.
"""

import math
from functools import lru_cache


def rough_z_squared(log_delta: float) -> float:
    """Return about the square of z, for any delta up to 1/2."""
    return max(-2 * log_delta - math.log(1 - 9 * log_delta), 0.01)


@lru_cache(maxsize=256)  # The rows of a batch share a few deltas.
def normal_quantile(log_delta: float) -> float:
    """Return z to five places or so, for a delta up to 1/2 that does not underflow."""
    z = math.sqrt(rough_z_squared(log_delta))
    for _ in range(2):
        tail = math.erfc(z / math.sqrt(2)) / 2
        density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        z += (math.log(tail) - log_delta) * tail / density
    return z
