"""Searches over whole and real numbers."""

import math
from collections.abc import Callable


def first_true(holds: Callable[[int], bool], low: int, high: int, guess: int = 0) -> int | None:
    """Return the first number in [low, high] at which a condition turns true, or None.

    Args:
        holds: The condition.
        low: The least number to try.
        high: The greatest number to try.
        guess: Where to start. A close one saves time.

    Returns:
        A number that was seen to hold, where the one before it was seen not to or is below `low`.
    """
    below = low - 1
    above = high + 1
    probe = min(max(guess, low), high)
    stride = 1
    while above - below > 1:
        if holds(probe):
            above = probe
            probe -= stride
        else:
            below = probe
            probe += stride
        stride *= 2
        if not below < probe < above:
            probe = (below + above) // 2
    return above if above <= high else None


def last_true(holds: Callable[[int], bool], high: int, guess: int = 0) -> int:
    """Return the last number in [0, high] before a condition turns false, or -1 if none holds.

    Args:
        holds: The condition.
        high: The greatest number to try.
        guess: Where to start. A close one saves time.
    """
    failure = first_true(lambda number: not holds(number), 0, high, guess + 1)
    return high if failure is None else failure - 1


def minimise(function: Callable[[float], float], low: float, high: float, step: float) -> float:
    """Return the point at which a function with one valley is least, to about 1e-8.

    A scan comes first, because a bound is flat wherever it is vacuous.

    Args:
        function: What to minimise.
        low: The least point to try.
        high: Where the scan ends. The result may lie a little beyond it.
        step: The distance between the points of the scan.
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
    """Return the zero of a rising function, by Newton steps and by halving when they stray.

    Args:
        value_and_slope: The function's value and slope at a point.
        low: A point below the zero. It is never tried.
        high: A point above the zero. It is never tried.
        start: The point to try first, if it lies between those.
        tolerance: From a point, the size of step at which the search may stop there.

    Raises:
        ArithmeticError: The search did not converge.
    """
    point = start if low < start < high else (low + high) / 2
    for _ in range(500):
        value, slope = value_and_slope(point)
        if value < 0:
            low = point
        else:
            high = point
        step = value / slope
        if abs(step) <= tolerance(point):
            return min(max(point - step, low), high)
        if high - low <= tolerance(point):
            return high
        point -= step
        if not low < point < high:
            point = (low + high) / 2
    raise ArithmeticError("the search for a root did not converge")


def concave_maximum(function: Callable[[float], float], tolerance: float) -> float:
    """Return a number at or above the largest value of a concave function on [0, 1].

    A golden-section search. Beyond two of its points a concave function lies below their line.

    Args:
        function: The concave function.
        tolerance: How far above the largest value the result may be.
    """
    step = (3 - math.sqrt(5)) / 2
    a, b, c, d = 0.0, step, 1 - step, 1.0
    at_a, at_b, at_c, at_d = map(function, (a, b, c, d))
    while True:
        left_slope = (at_b - at_a) / (b - a)
        middle_slope = (at_c - at_b) / (c - b)
        right_slope = (at_d - at_c) / (d - c)
        # The most that the function can be on each of the three stretches between the points.
        most_left = at_b - middle_slope * (b - a)
        most_middle = min(at_b + left_slope * (c - b), at_c - right_slope * (c - b))
        most_right = at_c + middle_slope * (d - c)
        seen = max(at_a, at_b, at_c, at_d)
        most = max(seen, most_middle, most_left, most_right)
        if most - seen <= tolerance or d - a < 1e-13:
            return most
        if at_b < at_c:
            a, at_a = b, at_b
            b, at_b = c, at_c
            c = d - step * (d - a)
            at_c = function(c)
        else:
            d, at_d = c, at_c
            c, at_c = b, at_b
            b = a + step * (d - a)
            at_b = function(b)
