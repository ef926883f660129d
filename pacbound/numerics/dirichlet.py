"""The quantile of Y = sum of D_i v_i, with D ~ Dirichlet(counts), without sampling.

With w_i = v_i - y and F(z) = prod (1 - z w_i)^(-a_i) / z, the tail P(Y > y) is the integral of
F / (2 pi i) up any path that crosses the real axis between 0 and 1 / max w. On a straight path F
oscillates and dies slowly when one value has most of the counts. So this follows the path of
steepest descent from the saddle s, on which F(z) = F(s) exp(-t^2 / 2). By parts,

    P(Y > y) = F(s) / pi * integral over t > 0 of t exp(-t^2 / 2) Im z(t).

The same path serves a nearby y + d, with (1 - (1 - d z)^N) / (N d) in place of z, N being the sum
of the counts. So a search for the quantile seldom follows more than one path.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pacbound.numerics._dirichlet_values import Expansion, Histogram, SmallHistogram
from pacbound.numerics._normal import rough_z_squared
from pacbound.numerics.search import root

# The trapezoid rule in t. At its last point, exp(-t^2 / 2) is 1e-20.
_STEP = 0.2
_STEPS = 48
# With more values than this, numpy repays the time that it takes to import.
_MANY_VALUES = 41


def dirichlet_upper(counts: Mapping[float, int], log_delta: float) -> float:
    """Return the 1 - delta quantile of Y, rounded up by at most 1e-8.

    Args:
        counts: The count of each value. All values lie within [-1, 1].
        log_delta: ln delta, where delta is at most 1/2.
    """
    return upper_quantile(counts.keys(), counts.values(), log_delta)


def upper_quantile(values: Collection[float], counts: Collection[int], log_delta: float) -> float:
    """Return `dirichlet_upper` for values and counts that are given apart.

    Args:
        values: In [-1, 1], in any order. A value may come more than once.
        counts: How often each occurs.
        log_delta: ln delta.
    """
    histogram = _histogram(values, counts)
    if histogram.largest - histogram.smallest < 1e-12:
        return histogram.largest
    # The tail is good to about 1e-12 of itself, apart from rounding that amounts to moving y by a
    # few ulps. So aim at a slightly smaller delta, then step past that rounding and the tolerance.
    target = log_delta - 1e-9
    path: _Path | None = None

    def excess_and_slope(y: float) -> tuple[float, float]:
        nonlocal path
        if path is None or not path.serves(y):
            path = _follow_path(histogram, y)
        log_tail, hazard = path.log_tail_and_hazard(y)
        return target - log_tail, hazard

    start = _estimate_quantile(histogram, log_delta)
    y = root(excess_and_slope, histogram.smallest, histogram.largest, start, lambda _: 1e-14)
    return min(y + 4e-14, histogram.largest)


def log_tail_and_hazard(
    values: Sequence[float], counts: Sequence[int], y: float
) -> tuple[float, float]:
    """Return ln P(Y > y), and the density at y over that tail. Neither is rounded to a side.

    Args:
        values: In [-1, 1], in any order.
        counts: How often each occurs.
        y: A point strictly between the least and the greatest value.
    """
    return _follow_path(_histogram(values, counts), y).log_tail_and_hazard(y)


def _histogram(values: Collection[float], counts: Collection[int]) -> Histogram:
    if len(values) <= _MANY_VALUES:
        return SmallHistogram(values, counts)
    from pacbound.numerics._dirichlet_arrays import LargeHistogram

    return LargeHistogram(values, counts)


def _estimate_quantile(histogram: Histogram, log_delta: float) -> float:
    """Return a normal quantile, corrected for skewness, for the search to start from."""
    mean = histogram.power_sums(0.0)[0] / histogram.total
    _, squares, cubes = histogram.power_sums(mean)
    spread = math.sqrt(squares) / histogram.total
    half_skewness = cubes / math.sqrt(squares) ** 3
    z_squared = rough_z_squared(log_delta)
    return mean + spread * (math.sqrt(z_squared) + half_skewness * (z_squared - 1) / 3)


class _Path(NamedTuple):
    """The path of steepest descent for one y, on which w is measured in units of `reach`."""

    y: float
    reach: float
    total: int
    log_peak: float
    points: list[complex]

    def serves(self, y: float) -> bool:
        """Return whether y is so near that the integrand changes by under a factor of e^2."""
        return self.total * abs(y - self.y) * max(map(abs, self.points)) < 2 * self.reach

    def log_tail_and_hazard(self, y: float) -> tuple[float, float]:
        """Return ln P(Y > y) and the density over that tail, for a y that this path serves."""
        shift = (y - self.y) / self.reach
        tail = density = 0.0
        for step, z in enumerate(self.points, 1):
            value, slope = self._shifted_integrand(z, shift)
            t = step * _STEP
            weight = t * math.exp(-(t**2) / 2)
            tail += weight * value.imag
            density += weight * slope.imag
        hazard = density / tail / self.reach
        log_tail = self.log_peak + math.log(tail * _STEP / math.pi)
        return log_tail, max(hazard, 1e-300)

    def _shifted_integrand(self, z: complex, shift: float) -> tuple[complex, complex]:
        """Return (1 - (1 - d z)^N) / (N d) at d = shift and minus its slope in d, by series."""
        value = term = z
        slope = 0j
        order = 1
        negligible = 1e-17 * abs(z)
        while abs(term) > negligible:
            term *= z * (self.total - order) / (order + 1)
            slope += order * term
            term *= -shift
            value += term
            order += 1
        return value, slope


def _follow_path(histogram: Histogram, y: float) -> _Path:
    """Find the saddle of F for this y, and follow the path of steepest descent from it."""
    reach = histogram.largest - y
    log_transform, saddle_guess = histogram.log_transform(y, reach)

    def expand(z: complex) -> tuple[complex, complex, complex]:
        """Return ln F and its first two derivatives."""
        value, slope, curvature = log_transform(z)
        log_z = complex(math.log(abs(z)), math.atan2(z.imag, z.real))
        return value - log_z, slope - 1 / z, curvature + 1 / (z * z)

    def slope_and_curvature(s: float) -> tuple[float, float]:
        _, slope, curvature = expand(complex(s))
        return slope.real, curvature.real

    def tolerance(s: float) -> float:
        return max(1e-9 * min(s, 1 - s), math.ulp(s))

    saddle = root(slope_and_curvature, 0.0, 1.0, saddle_guess, tolerance)
    peak, _, curvature = expand(complex(saddle))
    z = complex(saddle)
    points = []
    # dz/dt so far. The path leaves the saddle straight upward.
    velocities = [1j / math.sqrt(curvature.real)] * 3
    for step in range(1, _STEPS + 1):
        t = step * _STEP
        # Adams and Bashforth's rule guesses the next point so well that one correction is usual.
        velocity = (23 * velocities[-1] - 16 * velocities[-2] + 5 * velocities[-3]) / 12
        z, slope = _point_at_level(expand, z, velocity * _STEP, peak.real - t * t / 2)
        velocities.append(-t / slope)
        points.append(z)
    return _Path(y, reach, histogram.total, peak.real, points)


def _point_at_level(
    expand: Expansion, z: complex, move: complex, level: float
) -> tuple[complex, complex]:
    """Return the point near z + move where ln F = level, and the slope there.

    ln F is one-to-one above the real axis, so Newton steps that stay there cannot find another.
    """
    for _ in range(200):
        while (z + move).imag < z.imag / 4:
            move /= 2
        z += move
        value, slope, curvature = expand(z)
        move = (level - value) / slope
        # By this share of itself the slope changes over the move.
        bend = move * curvature / slope
        if abs(move) < 1e-5 * z.imag:
            return z + move * (1 - bend / 2), slope * (1 + bend)
        if abs(bend) < 0.5:
            move *= 1 - bend / 2
    raise ArithmeticError("the path of steepest descent was lost")
