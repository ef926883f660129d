"""Turns a test into a bound: finds where a falling p-value reaches delta."""

import math
from collections.abc import Callable
from typing import NamedTuple

# The search ends once it has the point to this share of its size, or of the first stride.
_TOLERANCE = 1e-10
_STRIDE_GROWTH = 4


class _Probe(NamedTuple):
    point: float
    #: How far the test is past its threshold there. It rejects if this is 0 or more.
    surplus: float


def least_rejected(
    log_p_value: Callable[[float], float],
    log_delta: float,
    within: tuple[float, float],
    guess: float,
    stride: float,
) -> float | None:
    """Return the least point at which p <= delta, rounded up, or None if there is none.

    The test was seen to reject at the result, so a poor guess can only cost time.

    Args:
        log_p_value: ln p at a point. It never rises, and is at most 0.
        log_delta: ln delta.
        within: The least and the greatest point to try.
        guess: Where to start.
        stride: About how far off the guess may be. It is positive.
    """

    def probe(point: float) -> _Probe:
        point = min(max(point, low), high)
        log_p = log_p_value(point)
        # The difference of two square roots, which is nearly straight where the tail is normal.
        surplus = (log_delta - log_p) / (math.sqrt(-log_delta) + math.sqrt(-log_p))
        return _Probe(point, surplus)

    low, high = within
    finest = _TOLERANCE * stride
    below = above = probe(guess)
    while below.surplus >= 0:
        if below.point == low:
            return low
        above, below = below, probe(below.point - stride)
        stride *= _STRIDE_GROWTH
    while above.surplus < 0:
        if above.point == high:
            return None
        below, above = above, probe(above.point + stride)
        stride *= _STRIDE_GROWTH
    return _narrow(probe, below, above, finest)


def equal_edges(low: float, high: float, cells: int) -> list[float]:
    """Return the edges of so many equal cells, which start exactly at `low` and end at `high`."""
    return [low + (high - low) * cell / cells for cell in range(cells)] + [high]


def _narrow(probe: Callable[[float], _Probe], below: _Probe, above: _Probe, finest: float) -> float:
    """Return the upper end of the bracket once it is narrow, by secant steps and by halving."""
    previous, latest = below, above
    last_move = move_before = math.inf
    while True:
        tolerance = max(finest, _TOLERANCE * abs(above.point))
        if above.point - below.point <= tolerance:
            return above.point
        rise = latest.surplus - previous.surplus
        move = -latest.surplus * (latest.point - previous.point) / rise if rise else math.inf
        point = latest.point + move
        if not (below.point <= point <= above.point and abs(move) < move_before / 2):
            point = (below.point + above.point) / 2
        # Keeping clear of both ends makes the last step cross the root, which closes the bracket.
        point = min(max(point, below.point + tolerance / 2), above.point - tolerance / 2)
        move_before, last_move = last_move, abs(point - latest.point)
        previous, latest = latest, probe(point)
        if latest.surplus >= 0:
            above = latest
        else:
            below = latest
