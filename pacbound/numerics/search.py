"""Searches over whole and real numbers."""

import math
from collections.abc import Callable


def first_true(holds: Callable[[int], bool], low: int, high: int, guess: int = 0) -> int | None:
    """The first number in [low, high] at which a condition turns true, or None if it never does.

    The answer was seen to hold, and the number before it was seen not to.
    """
    below, above = low - 1, high + 1
    probe, stride = min(max(guess, low), high), 1
    while above - below > 1:
        if holds(probe):
            above, probe = probe, probe - stride
        else:
            below, probe = probe, probe + stride
        stride *= 2
        if not below < probe < above:
            probe = (below + above) // 2
    return above if above <= high else None


def last_true(holds: Callable[[int], bool], high: int, guess: int = 0) -> int:
    """The last number in [0, high] before a condition turns false, or -1 if it never holds."""
    failure = first_true(lambda number: not holds(number), 0, high, guess + 1)
    return high if failure is None else failure - 1


def minimise(function: Callable[[float], float], low: float, high: float, step: float) -> float:
    """Where a function with one valley is least.

    A scan comes first, because a bound is flat wherever it is vacuous.
    """
    points = [low + step * i for i in range(math.ceil((high - low) / step) + 1)]
    best = min(points, key=function)
    while step > 1e-8:
        step /= 2
        best = min(best, max(low, best - step), best + step, key=function)
    return best


def root(
    value_and_slope: Callable[[float], tuple[float, float]],
    low: float,
    high: float,
    start: float,
    tolerance: Callable[[float], float],
) -> float:
    """The zero of a rising function in (low, high): Newton steps, halving when they stray."""
    point = start if low < start < high else (low + high) / 2
    for _ in range(500):
        value, slope = value_and_slope(point)
        low, high = (point, high) if value < 0 else (low, point)
        step = value / slope
        if abs(step) <= tolerance(point):
            return min(max(point - step, low), high)
        if high - low <= tolerance(point):
            return high
        point = point - step if low < point - step < high else (low + high) / 2
    raise ArithmeticError("the search for a root did not converge")


def concave_maximum(function: Callable[[float], float], tolerance: float) -> float:
    """At least the largest value of a concave function on [0, 1], and at most `tolerance` more.

    A golden-section search. Beyond two of its points a concave function lies below their line.
    """
    step = (3 - math.sqrt(5)) / 2
    a, b, c, d = 0.0, step, 1 - step, 1.0
    at_a, at_b, at_c, at_d = map(function, (a, b, c, d))
    while True:
        middle = (at_c - at_b) / (c - b)
        between = min(
            at_b + (at_b - at_a) / (b - a) * (c - b), at_c + (at_c - at_d) / (d - c) * (c - b)
        )
        seen = max(at_a, at_b, at_c, at_d)
        most = max(seen, between, at_b - middle * (b - a), at_c + middle * (d - c))
        if most - seen <= tolerance or d - a < 1e-13:
            return most
        if at_b < at_c:
            a, at_a, b, at_b = b, at_b, c, at_c
            c = d - step * (d - a)
            at_c = function(c)
        else:
            d, at_d, c, at_c = c, at_c, b, at_b
            b = a + step * (d - a)
            at_b = function(b)
