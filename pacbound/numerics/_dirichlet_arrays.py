"""What `dirichlet` needs to know of many values, in numpy. Import it only where there are many.

With many values the path stays close to 0, so nearly every |z w| is small. Those values share one
power series, and only the few that lie far out need a logarithm each.
"""

import math
from collections.abc import Collection
from functools import cache
from typing import cast

import numpy as np

from pacbound.numerics._dirichlet_values import Expansion, term_by_term
from pacbound.numerics._power_series import LARGEST_PRODUCT, Floats, LogSeries

# For a normal distribution the path ends 9.6 widths from its saddle. This leaves some room.
_PATH_WIDTHS = 12
# A path that leaves the radius of a series gets a new one, with a radius so many times as large.
_RADIUS_GROWTH = 3
# With fewer values than this, a series saves less time than it takes.
_FEWEST_FOR_A_SERIES = 500
# Up to so many far values, a loop is faster than calls of numpy.
_FEW_FAR_VALUES = 20


class LargeHistogram:
    """A `Histogram` that holds its values in arrays."""

    def __init__(self, values: Collection[float], counts: Collection[int]) -> None:
        value_array = np.fromiter(values, float, len(values))
        count_array = np.fromiter(counts, float, len(counts))
        # Sorted, so that the order of the rows cannot change the rounding.
        order = value_array.argsort()
        occurring = order[count_array[order] > 0]
        self._values = value_array[occurring]
        self._counts = count_array[occurring]
        self.smallest = float(self._values[0])
        self.largest = float(self._values[-1])
        self.total = int(self._counts.sum())

    def power_sums(self, centre: float) -> tuple[float, float, float]:
        deviations = self._values - centre
        first = self._counts * deviations
        second = first * deviations
        third = second * deviations
        return float(first.sum()), float(second.sum()), float(third.sum())

    def log_transform(self, y: float, reach: float) -> tuple[Expansion, float]:
        offsets = (self._values - y) / reach
        saddle, width = self._normal_saddle_and_width(y, reach)
        if len(offsets) < _FEWEST_FOR_A_SERIES:
            return _term_by_term(offsets, self._counts), saddle
        first_radius = saddle + _PATH_WIDTHS * width

        @cache
        def expansion_after(growths: int) -> Expansion:
            return _expansion_within(first_radius * _RADIUS_GROWTH**growths, offsets, self._counts)

        def expand(z: complex) -> tuple[complex, complex, complex]:
            growths = math.ceil(math.log(abs(z) / first_radius, _RADIUS_GROWTH))
            return expansion_after(max(growths, 0))(z)

        return expand, saddle

    def _normal_saddle_and_width(self, y: float, reach: float) -> tuple[float, float]:
        """Return the saddle of M(z) / z and its width, were ln M only its terms in z and z^2."""
        linear, quadratic, _ = self.power_sums(y)
        root = math.sqrt(linear * linear + 4 * quadratic)
        # Two forms of the same root of a quadratic. Each is used where it does not cancel.
        saddle = 2 / (root + linear) if linear > 0 else (root - linear) / (2 * quadratic)
        return saddle * reach, reach / math.sqrt(quadratic)


def _expansion_within(radius: float, offsets: Floats, counts: Floats) -> Expansion:
    """Return ln M for |z| up to the radius."""
    is_near = np.abs(offsets) * radius <= LARGEST_PRODUCT
    near_series = LogSeries(-offsets[is_near], counts[is_near], radius)
    expand_far = _term_by_term(offsets[~is_near], counts[~is_near])

    def expand(z: complex) -> tuple[complex, complex, complex]:
        value, slope, curvature = expand_far(z)
        near_value, near_slope, near_curvature = near_series.at(z)
        return value - near_value, slope - near_slope, curvature - near_curvature

    return expand


def _term_by_term(offsets: Floats, counts: Floats) -> Expansion:
    if len(offsets) <= _FEW_FAR_VALUES:
        return term_by_term(list(zip(offsets.tolist(), counts.tolist(), strict=True)))
    # Arrays go through the same arithmetic as single floats, so they are typed as those.
    arrays = cast(tuple[float, float], (offsets, counts))
    return term_by_term([arrays], np.log1p, np.arctan2, np.add.reduce)
