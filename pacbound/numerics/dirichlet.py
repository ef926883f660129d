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
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, cast

from pacbound.numerics.search import root

# ln F and its first two derivatives.
Expansion = Callable[[complex], tuple[complex, complex, complex]]

_STEP, _STEPS = 0.2, 48
# With more values than this, numpy repays the time that it takes to import.
_MANY_VALUES = 40


def dirichlet_upper(counts: Mapping[float, int], log_delta: float) -> float:
    """The 1 - delta quantile of Y, rounded up. Needs two or more values, all within [-1, 1]."""
    values, weights = zip(*sorted(counts.items()), strict=True)
    total = sum(weights)
    mean = math.fsum(v * a for v, a in counts.items()) / total
    spread = math.sqrt(math.fsum(a * (v - mean) ** 2 for v, a in counts.items())) / total
    # The tail is good to about 1e-12 of itself, apart from rounding that amounts to moving y by a
    # few ulps. So aim at a slightly smaller delta, then step past that rounding and the tolerance.
    target = log_delta - 1e-9

    path = None

    def excess_and_slope(y: float) -> tuple[float, float]:
        nonlocal path
        path = path if path and path.serves(y) else _path(values, weights, y)
        log_tail, hazard = path.log_tail_and_hazard(y)
        return target - log_tail, hazard

    if values[-1] - values[0] < 1e-12:
        return float(values[-1])
    # The search starts from a normal quantile, corrected for skewness.
    square = max(-2 * log_delta - math.log(1 - 9 * log_delta), 0.01)
    third = math.fsum(a * (v - mean) ** 3 for v, a in counts.items()) / (spread * total) ** 3
    start = mean + spread * (math.sqrt(square) + third * (square - 1) / 3)
    y = root(excess_and_slope, values[0], values[-1], start, lambda _: 1e-14)
    return float(min(y + 4e-14, values[-1]))


def log_tail_and_hazard(
    values: Sequence[float], counts: Sequence[int], y: float
) -> tuple[float, float]:
    """ln P(Y > y), and the density at y over that tail. The values rise, and y lies among them."""
    return _path(values, counts, y).log_tail_and_hazard(y)


class _Path(NamedTuple):
    """The path of steepest descent for one y, on which w is measured in units of `reach`."""

    y: float
    reach: float
    total: int
    log_peak: float
    points: list[complex]

    def serves(self, y: float) -> bool:
        """Within this distance the integrand changes by less than a factor of e^2 anywhere."""
        return self.total * abs(y - self.y) * max(map(abs, self.points)) < 2 * self.reach

    def log_tail_and_hazard(self, y: float) -> tuple[float, float]:
        shift, tail, density = (y - self.y) / self.reach, 0.0, 0.0
        for step, z in enumerate(self.points, 1):
            # The binomial series of the shifted integrand, and of minus its derivative.
            value, slope, term, k = z, 0j, z, 1
            while abs(term) > 1e-17 * abs(z):
                term *= z * (self.total - k) / (k + 1)
                slope += k * term
                term *= -shift
                value, k = value + term, k + 1
            weight = step * _STEP * math.exp(-((step * _STEP) ** 2) / 2)
            tail += weight * value.imag
            density += weight * slope.imag
        hazard = density / tail / self.reach
        return self.log_peak + math.log(tail * _STEP / math.pi), max(hazard, 1e-300)


def _path(values: Sequence[float], counts: Sequence[int], y: float) -> _Path:
    reach = values[-1] - y
    expand = _expansion([(v - y) / reach for v in values], counts)

    def slope_and_curvature(s: float) -> tuple[float, float]:
        _, slope, curvature = expand(complex(s))
        return slope.real, curvature.real

    saddle = root(slope_and_curvature, 0.0, 1.0, 0.5, lambda s: 1e-9 * min(s, 1 - s))
    peak, _, curvature = expand(complex(saddle))
    z, velocity = complex(saddle), 1j / math.sqrt(curvature.real)
    points, velocities = [], [velocity] * 3
    for step in range(1, _STEPS + 1):
        t = step * _STEP
        # Adams and Bashforth's rule guesses the next point so well that one correction is usual.
        velocity = (23 * velocities[-1] - 16 * velocities[-2] + 5 * velocities[-3]) / 12
        z, slope = _descend(expand, z, velocity * _STEP, peak.real - t * t / 2)
        velocities.append(-t / slope)
        points.append(z)
    return _Path(y, reach, sum(counts), peak.real, points)


def _descend(expand: Expansion, z: complex, move: complex, level: float) -> tuple[complex, complex]:
    """The point where ln F = level, and the slope there.

    ln F is one-to-one above the real axis, so Newton steps that stay there cannot find another.
    """
    for _ in range(200):
        while (z + move).imag < z.imag / 4:
            move /= 2
        z += move
        value, slope, curvature = expand(z)
        move = (level - value) / slope
        bend = move * curvature / slope
        if abs(move) < 1e-5 * z.imag:
            return z + move * (1 - bend / 2), slope * (1 + bend)
        if abs(bend) < 0.5:
            move *= 1 - bend / 2
    raise ArithmeticError("the path of steepest descent was lost")


def _expansion(offsets: Sequence[float], counts: Sequence[int]) -> Expansion:
    """ln F for these w and a, one value at a time or as arrays."""
    groups = list(zip(offsets, map(float, counts), strict=True))
    log1p: Callable[[float], float] = math.log1p
    angle: Callable[[float, float], float] = math.atan2
    add: Callable[[complex], complex] = complex
    if len(offsets) > _MANY_VALUES:
        import numpy as np

        # Arrays go through the same arithmetic as single floats, so they are typed as those.
        groups = [cast(tuple[float, float], (np.array(offsets), np.array(counts, dtype=float)))]
        log1p, angle, add = np.log1p, np.arctan2, np.add.reduce

    def expand(z: complex) -> tuple[complex, complex, complex]:
        value = -complex(math.log(abs(z)), math.atan2(z.imag, z.real))
        slope, curvature = -1 / z, 1 / (z * z)
        for w, a in groups:
            real, imaginary = -z.real * w, -z.imag * w
            # ln |1 + u| by log1p, since a count of 1e12 multiplies its error. Taking the
            # logarithm of a number that is at least 1 keeps it accurate near u = -1 too.
            grown = real * (2 + real) + imaginary * imaginary
            square = (1 + real) ** 2 + imaginary * imaginary
            shrinks = grown < 0
            size = (0.5 - shrinks) * log1p(abs(grown) / (shrinks * square + (1 - shrinks)))
            value -= complex(add(a * size).real, add(a * angle(imaginary, 1 + real)).real)
            pull = w / (1 - z * w)
            slope += complex(add(a * pull))
            curvature += complex(add(a * pull * pull))
        return value, slope, curvature

    return expand
