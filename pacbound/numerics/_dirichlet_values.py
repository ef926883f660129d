"""What `dirichlet` needs to know of the values v and their counts a, in plain `math`.

That is their moments, and ln M(z), where M(z) = product of (1 - z w)^(-a) and w is a value's
offset from the point y at which the tail is wanted.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

#: Gives a function's value, slope and curvature at a point.
Expansion = Callable[[complex], tuple[complex, complex, complex]]


class Histogram(Protocol):
    """Values with their counts."""

    smallest: float
    largest: float
    #: The sum of the counts.
    total: int

    def power_sums(self, centre: float) -> tuple[float, float, float]:
        """Return the sums of a (v - centre)^k for k = 1, 2 and 3."""

    def log_transform(self, y: float, reach: float) -> tuple[Expansion, float]:
        """Return ln M for w = (v - y) / reach, and a guess at where M(z) / z is least on (0, 1)."""


class SmallHistogram:
    """A `Histogram` that takes its values one at a time."""

    def __init__(self, values: Iterable[float], counts: Iterable[int]) -> None:
        merged: dict[float, int] = {}
        for value, count in zip(values, counts, strict=True):
            if count > 0:
                merged[value] = merged.get(value, 0) + count
        # Sorted, so that the order of the rows cannot change the rounding.
        self._pairs = sorted(merged.items())
        self.smallest = float(min(merged))
        self.largest = float(max(merged))
        self.total = sum(merged.values())

    def power_sums(self, centre: float) -> tuple[float, float, float]:
        first, second, third = (
            math.fsum([count * (value - centre) ** power for value, count in self._pairs])
            for power in (1, 2, 3)
        )
        return first, second, third

    def log_transform(self, y: float, reach: float) -> tuple[Expansion, float]:
        offsets = [((value - y) / reach, float(count)) for value, count in self._pairs]
        return term_by_term(offsets), 0.5


def term_by_term(
    offsets_and_counts: Sequence[tuple[float, float]],
    log1p: Callable[[float], float] = math.log1p,
    atan2: Callable[[float, float], float] = math.atan2,
    total: Callable[[complex], complex] = complex,
) -> Expansion:
    """Return ln M, with a logarithm for each offset.

    A pair may also be two arrays, with numpy's functions in place of the defaults. That is why the
    arithmetic has no branches.
    """

    def expand(z: complex) -> tuple[complex, complex, complex]:
        value = slope = curvature = 0j
        for offset, count in offsets_and_counts:
            # The parts of u = -z w.
            real = -z.real * offset
            imaginary = -z.imag * offset
            # ln |1 + u| by log1p, since a count of 1e12 multiplies its error. Taking the
            # logarithm of a number that is at least 1 keeps it accurate near u = -1 too.
            square_less_one = real * (2 + real) + imaginary * imaginary
            square = (1 + real) ** 2 + imaginary * imaginary
            shrinks = square_less_one < 0
            square_if_shrinks_else_one = shrinks * square + (1 - shrinks)
            log_size = (0.5 - shrinks) * log1p(abs(square_less_one) / square_if_shrinks_else_one)
            angle = atan2(imaginary, 1 + real)
            value -= complex(total(count * log_size).real, total(count * angle).real)
            pull = offset / (1 - z * offset)
            slope += complex(total(count * pull))
            curvature += complex(total(count * pull * pull))
        return value, slope, curvature

    return expand
