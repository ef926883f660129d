"""Outward rounding, of floats and of the digits that people read."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

# One operation is off by at most 2^-53. This covers sixteen of them: more than any closed
# formula here takes, provided that it subtracts nothing.
_SLACK = 2.0**-49

#: For exact work on typed numbers, whatever the caller's own decimal context is.
EXACT = Context(prec=400)


def round_up(value: float) -> float:
    """A float at or above the exact result of the short formula that gave `value`."""
    return value + abs(value) * _SLACK


def round_down(value: float) -> float:
    """A float at or below the exact result of the short formula that gave `value`."""
    return value - abs(value) * _SLACK


def show_up(value: float, percent: bool = False, limit: float | None = None) -> str:
    """An upper bound as text, never below it.

    >>> show_up(0.0242665, percent=True), show_up(0.0242665, percent=True, limit=0.024267)
    ('2.427%', '2.4267%')
    """
    return _show_outward(value, percent, limit, ROUND_CEILING)


def show_down(value: float, percent: bool = False, limit: float | None = None) -> str:
    """A lower bound as text, never above it."""
    return _show_outward(value, percent, limit, ROUND_FLOOR)


def show(value: float, percent: bool = False, digits: int = 4) -> str:
    """A figure that is no bound, to the nearest digit."""
    return _text(Context(digits, ROUND_HALF_EVEN).create_decimal(repr(value)), percent)


def show_exact(value: float, percent: bool = False) -> str:
    """A figure that the user typed, in full."""
    return show(value, percent, digits=14)


def _show_outward(value: float, percent: bool, limit: float | None, direction: str) -> str:
    """Use four digits, or as many as keep the text on the same side of the limit and of 100%."""
    for digits in range(4, 18):
        shown = Context(digits, direction).create_decimal(repr(value))
        crosses = limit is not None and (value <= limit) != (float(shown) <= limit)
        if not crosses and not (percent and value < 1 <= shown):
            break
    return _text(shown, percent)


def _text(number: Decimal, percent: bool) -> str:
    number = EXACT.normalize(EXACT.scaleb(number, 2) if percent else number)
    plain = number.is_zero() or -7 <= number.adjusted() < 16
    return format(EXACT.plus(number), ",f" if plain else "e") + ("%" if percent else "")


def three_digits_up(count: int) -> int:
    """A count rounded up to three significant digits, for "about so many"."""
    unit: int = 10 ** max(0, math.floor(math.log10(count)) - 2)
    return -(-count // unit) * unit
