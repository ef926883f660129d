"""Which metric of one model is bounded, and in which units it is shown."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple, cast

from pacbound.bounds.holdout import SEQUENTIAL
from pacbound.checks.features import Asked, require_method, require_support
from pacbound.checks.row_scope import DEFAULT_RANGE
from pacbound.checks.sampling import Sampling
from pacbound.errors import InputError
from pacbound.messages import Phrase, Text
from pacbound.metrics.catalogue import named
from pacbound.metrics.mean import Mean
from pacbound.metrics.metric import BEFORE_0_3_0, Feature, Metric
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
    #: The population's share of each, if they were sampled one by one.
    shares: Mapping[str, Decimal] | None = None


class Measure(NamedTuple):
    #: As --metric names it.
    name: str | None
    method: str | None
    asked: Sequence[Asked]
    sampling: Sampling
    limit: GivenLimit | None
    groups: Groups | None = None
    range: tuple[Decimal, Decimal] | None = None
    #: The role and the name of the column, if one was named as a score or a loss. A ratio
    #: has no role, and the names of both its columns.
    result_role: Literal["score", "loss"] | None = None
    result_column: str | None = None
    cap: Decimal | None = None
    #: What the column of weights is called, if there is one.
    weights: str | None = None
    judge_weight: Decimal | None = None
    #: Whether the defaults are those of the releases before 0.3.0.
    has_earlier_defaults: bool = False

    @property
    def ends(self) -> tuple[Decimal, Decimal]:
        return self.range or DEFAULT_RANGE

    @property
    def is_gap(self) -> bool:
        return self.groups is not None and self.groups.is_gap

    @property
    def is_stratified(self) -> bool:
        return self.groups is not None and bool(self.groups.shares)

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
    metric = _supported_metric(measure)
    if measure.groups:
        assert isinstance(metric, Mean), "only a mean supports groups"
        metric = _in_groups(metric, measure.groups, measure.method)
    elif measure.sampling.population:
        from pacbound.metrics.fixed_set import FixedSet

        metric = cast(Metric[object], FixedSet(measure.sampling.population))
    elif measure.sampling.has_judge:
        from pacbound.metrics.judge import Judged

        metric = cast(Metric[object], Judged(measure.judge_weight))
    require_method(metric, measure.method)
    return metric


def _supported_metric(measure: Measure) -> Metric[object]:
    """Return the metric of one sample, weighted if it is to be, or refuse what the call asks."""
    metric = _named_metric(measure, _own_method(measure))
    if measure.weights is not None:
        from pacbound.metrics.weighted import Weighted

        require_support(metric, [one for one in measure.asked if one.feature is Feature.WEIGHTS])
        assert isinstance(metric, Mean), "only a mean supports weights"
        metric = cast(Metric[object], Weighted(metric, measure.weights, measure.cap))
    require_support(metric, measure.asked)
    return metric


def _own_method(measure: Measure) -> str | None:
    """Return the method of the named metric. With groups, --method is about them instead."""
    if measure.sampling.is_sequential:
        return SEQUENTIAL
    if measure.has_earlier_defaults and measure.name == "auc":
        return BEFORE_0_3_0
    return None if measure.groups else measure.method


def _in_groups(mean: Mean, groups: Groups, method: str | None) -> Metric[object]:
    from pacbound.metrics.gap import Gap
    from pacbound.metrics.groups import Macro
    from pacbound.metrics.stratified import Stratified

    if groups.shares:
        return cast(Metric[object], Stratified(mean, groups.column, method, groups.shares))
    return cast(Metric[object], (Gap if groups.is_gap else Macro)(mean, groups.column, method))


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
    cap = measure.cap if measure.weights is None else None
    return named(measure.name, method, measure.result_role == "score", cap)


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
