"""The figures that `init` suggests for a first gate, from today's results."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from pacbound.errors import InputError
from pacbound.messages import Setting
from pacbound.numerics.rounding import EXACT, show_exact
from pacbound.results.certificate import Certificate
from pacbound.results.units import Units

# The limits that may be offered, as shares of the range.
_ROUND = [step * 10.0**power for power in range(-4, -1) for step in (1, 1.5, 2, 3, 4, 5, 6, 8)]
_ROUND += [step / 20 for step in range(2, 20)] + [0.98, 0.99, 0.999]


def suggested_limit(record: Certificate) -> tuple[str, object]:
    """Return a limit's keyword, and a round figure that leaves the bound some room to move.

    Refuse a quantile of which the rows prove nothing.
    """
    units = record.units
    side = "min" if units.higher_is_better else "max"
    if record.bound is None:
        figure = _beyond_bound(record)
        return side, show_exact(figure, percent=True) if units.percent else figure
    room = min(record.bound, 1 - record.bound) / 10
    loss = next((one for one in _ROUND if one >= record.bound + room), _ROUND[-1])
    has_metric = "metric" in record.inputs
    if units.percent:
        return side if has_metric else "max_risk", show_exact(units.convert(loss), percent=True)
    figure = _rounded_outward(loss, units, scale=loss * (units.high - units.low))
    value = figure if units.low < figure < units.high else units.convert(loss)
    if has_metric:
        return side, value
    return "min_score" if units.higher_is_better else "max_loss", value


def suggested_margin(record: Certificate) -> object:
    """Return a hundredth of the range."""
    low, high = record.range or (0, 1)
    if record.unit == "rate" and "metric" in record.inputs:
        return "1%"
    return "1%" if high - low == 1 else float(f"{(high - low) / 100:.2g}")


def _beyond_bound(record: Certificate) -> float:
    """Return a figure a tenth beyond a quantile's or ratio's bound, and within any range."""
    figures = record.figures()
    if figures is None or math.isinf(figures.upper):
        raise InputError(
            Setting("metric", record.inputs["metric"]),
            ": too few rows have a result to bound it; add rows, or choose one nearer the median",
        )
    units = record.units
    loss = figures.upper + abs(figures.upper) / 10
    figure = _rounded_outward(loss, units, scale=loss)
    if "range" not in record.inputs:
        return figure
    low, high = record.inputs["range"]
    if not record.inputs.keys() & {"score", "loss"}:  # It is a quantile of the absolute error.
        low, high = 0.0, high - low
    # A limit at the worst end of the range would pass anything, and is refused.
    step = (high - low) / 1000
    return float(max(figure, low + step) if units.higher_is_better else min(figure, high - step))


def _rounded_outward(loss: float, units: Units, scale: float) -> float:
    """Return the loss in the reader's units, as far as the second digit of `scale`."""
    step = Decimal(10) ** (Decimal(repr(scale)).adjusted() - 1)
    outward = ROUND_FLOOR if units.higher_is_better else ROUND_CEILING
    return float(Decimal(f"{units.convert(loss):.15g}").quantize(step, outward, EXACT))
