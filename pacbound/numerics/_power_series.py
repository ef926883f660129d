"""The sum of a ln(1 + z x) over many values x with counts a, for one z after another.

Where every |z x| is small, the sum is a power series in z. Its coefficients take one pass over the
values each, and after that a z costs the same however many values there are.
"""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Number = TypeVar("Number", float, complex)

#: The largest |z x| that a series is used for. It then needs 36 terms.
LARGEST_PRODUCT = 1 / 3
# The terms that are left out come to less than this share of the term in z^2, so less than the
# rounding of that term.
_LOG_TRUNCATION = math.log(2.0**-55)


class LogSeries:
    """The series for |z| up to `radius`. No |x| may exceed LARGEST_PRODUCT / radius."""

    def __init__(self, values: Floats, counts: Floats, radius: float) -> None:
        # With z in units of the radius, no power can overflow.
        scaled = values * -radius
        largest = float(np.abs(scaled).max(initial=0.0))
        terms = 1 + math.ceil(_LOG_TRUNCATION / math.log(largest)) if largest else 0
        powers = counts.copy()
        coefficients = [0.0]
        for order in range(1, terms + 1):
            powers *= scaled
            coefficients.append(-float(powers.sum()) / order)
        self._radius = radius
        self._highest_first = coefficients[::-1]

    def at(self, z: Number) -> tuple[Number, Number, Number]:
        """Return the sum at z and its first two derivatives, by Horner's rule."""
        scaled = z / self._radius
        value = slope = half_curvature = 0 * z
        for coefficient in self._highest_first:
            half_curvature = half_curvature * scaled + slope
            slope = slope * scaled + value
            value = value * scaled + coefficient
        return value, slope / self._radius, 2 * half_curvature / self._radius / self._radius
