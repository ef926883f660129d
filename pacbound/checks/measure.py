"""Which metric of one model is bounded, and in which units it is shown."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal, NamedTuple, cast

from pacbound.bounds.holdout import SEQUENTIAL
from pacbound.checks.features import Asked, require_support
from pacbound.checks.row_scope import DEFAULT_RANGE
from pacbound.checks.sampling import Sampling
from pacbound.errors import InputError
from pacbound.messages import Phrase, Text
from pacbound.metrics.catalogue import named
from pacbound.metrics.mean import Mean
from pacbound.metrics.metric import Metric
from pacbound.results.units import ACCURACY, RATE, Units

LimitName = Literal["max_risk", "min_accuracy", "min_score", "max_loss", "min", "max"]

#: These names all stand for the mean loss, and differ in how it is shown.
_PLAIN = (None, "error", "accuracy", "mean")


class GivenLimit(NamedTuple):
    """A limit as the user gave it."""

    name: LimitName
    value: Decimal
    is_percentage: bool
    typed: Phrase

    def refusal(self, *reason: Text) -> InputError:
        return InputError(self.typed, ": ", *reason)


class Groups(NamedTuple):
    """Independent groups, over which the metric is averaged or between which it is compared."""

    column: str
    is_gap: bool


class Measure(NamedTuple):
    #: As --metric names it.
    name: str | None
    method: str | None
    asked: Sequence[Asked]
    sampling: Sampling
    limit: GivenLimit | None
    groups: Groups | None = None
    range: tuple[Decimal, Decimal] | None = None
    #: The role and the name of the column, if one was named as a score or a loss.
    result_role: Literal["score", "loss"] | None = None
    result_column: str | None = None

    @property
    def ends(self) -> tuple[Decimal, Decimal]:
        return self.range or DEFAULT_RANGE

    @property
    def is_gap(self) -> bool:
        return self.groups is not None and self.groups.is_gap

    @property
    def limit_name(self) -> LimitName | None:
        return self.limit.name if self.limit else None


class MetricDisplay(NamedTuple):
    """A metric as the reader sees it."""

    name: str
    noun: str
    units: Units


def metric_for(measure: Measure) -> Metric[object]:
    """Return the metric as its groups and its sampling let it be bounded, or refuse them."""
    sampling = measure.sampling
    metric = _named_metric(measure, SEQUENTIAL if sampling.is_sequential else measure.method)
    require_support(metric, measure.asked)
    if measure.groups:
        from pacbound.metrics.groups import Gap, Macro

        assert isinstance(metric, Mean), "only a mean supports groups"
        grouped = Gap if measure.groups.is_gap else Macro
        return cast(Metric[object], grouped(metric, measure.groups.column))
    if sampling.population:
        from pacbound.metrics.fixed_set import FixedSet

        return cast(Metric[object], FixedSet(sampling.population))
    if sampling.has_judge:
        from pacbound.metrics.judge import Judged

        return cast(Metric[object], Judged())
    return metric


def metric_display(measure: Measure, result_kind: str, is_counted: bool) -> MetricDisplay:
    """Return how results of this kind are shown. They are counted if they are all 0 or 1."""
    if measure.name in _PLAIN:
        return _plain_display(measure, result_kind, is_counted)
    metric = _named_metric(measure, None)
    noun = metric.noun_for(measure.result_column)
    return MetricDisplay(str(measure.name), noun, metric.units(*measure.ends))


def claim_units(measure: Measure, display: MetricDisplay) -> Units:
    """A gap is a distance, in which lower is better whatever the metric's direction."""
    if not measure.is_gap:
        return display.units
    width = display.units.high - display.units.low
    return RATE if display.units.percent else Units("loss", 0.0, width)


def _named_metric(measure: Measure, method: str | None) -> Metric[object]:
    return named(measure.name, method, is_score=measure.result_role == "score")


def _plain_display(measure: Measure, result_kind: str, is_counted: bool) -> MetricDisplay:
    """Speak of the error where the user does, or where the column is plainly one of 0 and 1."""
    name = measure.name
    if name == "accuracy" or (name is None and measure.limit_name == "min_accuracy"):
        return MetricDisplay("accuracy", "accuracy", ACCURACY)
    is_mean = name == "mean" or (name is None and _wants_own_units(measure, is_counted))
    if result_kind != "label" and is_mean:
        units = column_units(result_kind, *measure.ends)
        return MetricDisplay("mean", f"mean {result_kind}", units)
    is_error = result_kind == "label" or is_counted or name == "error"
    return MetricDisplay("error", "error" if is_error else "risk", RATE)


def _wants_own_units(measure: Measure, is_counted: bool) -> bool:
    if measure.is_gap:
        return measure.range is not None
    if measure.limit_name in ("min", "max"):
        return measure.result_role is not None
    if measure.limit_name:
        return measure.limit_name in ("min_score", "max_loss")
    return measure.range is not None or not is_counted


def column_units(result_kind: str, low: Decimal, high: Decimal) -> Units:
    """Return the units of a column of scores or of losses."""
    return Units("score" if result_kind == "score" else "loss", float(low), float(high))
