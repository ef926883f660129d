"""Turns a limit in a metric's own units into one on the loss that is bounded."""

from decimal import Decimal

from pacbound.checks.measure import GivenLimit, LimitName, Measure, MetricDisplay
from pacbound.messages import Message, Placeholder, Setting, Text
from pacbound.numerics.rounding import EXACT
from pacbound.results.units import Units

#: The one metric that each limit of a special name is on.
_METRIC_OF: dict[LimitName, str] = {
    "max_risk": "error",
    "min_accuracy": "accuracy",
    "min_score": "mean",
    "max_loss": "mean",
}


def loss_limit(
    measure: Measure, display: MetricDisplay, units: Units, has_loss: bool = True
) -> float | None:
    """Return the most that the loss may be, or refuse a limit that does not fit the metric."""
    limit = measure.limit
    if limit is None:
        return None
    _check_direction(limit, measure, display, units)
    if limit.name == "max_risk":
        return float(limit.value)
    if limit.name == "min_accuracy":
        return float(EXACT.subtract(1, limit.value))
    if measure.cap and not has_loss:  # A ratio has no upper end.
        if limit.value < 0:
            raise limit.refusal("no ratio is negative, so nothing would pass; check it")
        return float(limit.value)
    if units.unit != "number":
        return _scaled(limit, measure, units)
    if measure.range:  # A quantile needs no range, but one that is given must fit the limit.
        _scaled(limit, measure, units)
    elif limit.is_percentage:
        shares = Message("add ", Setting("range", 0, 1), " if values are shares")
        raise limit.refusal("give it without %, or ", shares)
    return float(-limit.value if units.higher_is_better else limit.value)


def _check_direction(
    limit: GivenLimit, measure: Measure, display: MetricDisplay, units: Units
) -> None:
    fitting = "min" if units.higher_is_better else "max"
    if limit.name == fitting:
        return
    what = "a gap" if measure.is_gap else display.noun
    fix = Message("use ", Setting(fitting))
    if limit.name in ("min", "max"):
        if display.name == "error" and not measure.name:
            fix = Message(fix, ", or add ", Setting("metric", "accuracy"))
        better = "higher" if units.higher_is_better else "lower"
        raise limit.refusal(f"for {what}, {better} is better; ", fix)
    if measure.is_gap or measure.name not in (None, _METRIC_OF[limit.name]):
        raise limit.refusal(f"it is no limit on {what}; ", fix)


def _scaled(limit: GivenLimit, measure: Measure, units: Units) -> float:
    """Return the limit as a share of the range, measured from the best value."""
    low, high = _possible_figures(measure, units)
    if limit.is_percentage and (low != 0 or high != 1):
        raise limit.refusal("give it in the column's own units, without %")
    room = EXACT.subtract(limit.value, low)
    if units.higher_is_better:
        room = EXACT.subtract(high, limit.value)
    scaled = float(EXACT.divide(room, EXACT.subtract(high, low)))
    if 0 <= scaled < 1:
        return scaled
    outcome = "nothing" if scaled < 0 else "anything"
    problem = f"{outcome} from {low} to {high} would pass; check it"
    raise limit.refusal(_out_of_range(problem, limit, measure, units))


def _possible_figures(measure: Measure, units: Units) -> tuple[Decimal, Decimal]:
    if units.percent:
        return Decimal(0), Decimal(1)
    low, high = measure.ends
    # Without a column of scores or losses, the figure is about a regression's absolute error.
    is_error = measure.result_role is None and measure.name not in (None, "mean")
    if is_error or measure.is_gap:
        return Decimal(0), EXACT.subtract(high, low)
    return low, high


def _out_of_range(problem: str, limit: GivenLimit, measure: Measure, units: Units) -> Text:
    value = limit.value
    if units.percent:
        if 1 <= value <= 100 and not limit.is_percentage:
            return f"a rate lies between 0 and 1; write {value:f}% if you mean per cent"
        return problem
    if measure.range:
        return Message(f"{problem} and ", Setting("range"))
    if 0 < value < 1:
        return problem
    fix = Setting("range", Placeholder("LO"), Placeholder("HI"))
    return Message("values are taken to lie from 0 to 1; give the possible ones with ", fix)
