"""Which metric `validate` bounds, in which units it is shown, and what its limit comes to."""

from collections.abc import Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple, cast

from pacbound.commands.flags.result_columns import Columns
from pacbound.commands.flags.result_files import Column, FileOptions, metric_name
from pacbound.errors import InputError
from pacbound.metrics.mean import Mean
from pacbound.metrics.metric import Metric
from pacbound.numerics.rounding import EXACT
from pacbound.options.groups import MAX_LOSS, RiskLimit
from pacbound.options.option import Flag, IfDropped, Name, Real, flag, limit
from pacbound.options.parsers import name_or_data, number_or_percent
from pacbound.results.units import ACCURACY, RATE, Units

if TYPE_CHECKING:
    from pacbound.examples import Role

_PLAIN = (None, "error", "accuracy", "mean")


class Measured(NamedTuple):
    """A metric as the reader sees it."""

    name: str
    noun: str
    units: Units


class Grouping(FileOptions):
    heading = "Slices and groups"
    macro: Column = flag(
        name_or_data,
        "COL",
        "Average the metric over these groups, each with equal weight.",
        if_dropped=IfDropped.ROWS_NEED_WITHOUT,
    )
    gap: Column = flag(
        name_or_data,
        "COL",
        "Bound the largest difference between any two of these groups.",
        if_dropped=IfDropped.ROWS_NEED_WITHOUT,
    )


class Measure(RiskLimit, Columns, Grouping):
    heading = "What to bound"
    metric: Name = flag(
        metric_name,
        "NAME",
        "error (the default), accuracy, mean, recall, precision, specificity, false-positive-rate, "
        "f1, macro-f1, balanced-accuracy, auc, mae, a quantile such as p95, pass@K or pass^K.",
        from_column=False,
        if_dropped=IfDropped.HARMLESS,
    )
    min: Real = limit(
        number_or_percent,
        "X",
        "The metric must be proved at least X.",
        exact=True,
        from_column=False,
        if_dropped=IfDropped.HARMLESS,
    )
    max: Real = limit(
        number_or_percent,
        "X",
        "The metric must be proved at most X.",
        from_column=False,
        if_dropped=IfDropped.HARMLESS,
    )
    min_score: Real = limit(
        number_or_percent,
        "SCORE",
        "The mean score must be proved at least this.",
        if_dropped=IfDropped.HARMLESS,
    )
    max_loss: Real = MAX_LOSS

    def columns(self) -> "dict[Role, Iterable[object]]":
        group = self.macro if self.gap is None else self.gap
        return super().columns() | ({} if group is None else {"group": group})

    def chosen_metric(self, method: str | None) -> Metric[object]:
        """The metric with any grouping. A combination that is not proved is refused."""
        grouping = self.at_most_one(Grouping.macro, Grouping.gap)
        metric = self._ungrouped(method)
        if not isinstance(metric, Mean):
            reason = (
                f"{metric.noun} is not a mean over rows, so no bound is proved for this; drop it"
            )
            self.forbid(Columns.cluster, *Grouping.flags.values(), reason=reason)
        if method and (grouping or not isinstance(metric, Mean)):
            raise InputError(f"--method {method}: this claim has one method only; drop it")
        self.check_attempts(metric)
        if grouping is None or not isinstance(metric, Mean):
            return metric
        from pacbound.metrics.groups import Gap, Macro

        column = self.columns()["group"]
        name = column if isinstance(column, str) else "the data"
        return cast(Metric[object], Macro(metric, name) if self.gap is None else Gap(metric, name))

    def measured(self, kind: str, is_counted: bool) -> Measured:
        """For a column of this kind, which `is_counted` if it plainly holds only 0 and 1."""
        if self.metric in _PLAIN:
            return self._plain(kind, is_counted)
        metric = self._ungrouped(None)
        units = ACCURACY if metric.higher_is_better else RATE
        if metric.grading == "errors":
            units = Units("loss", 0.0, float(EXACT.subtract(*reversed(self.ends()))))
        noun = metric.noun
        if metric.grading == "values":
            units = Units("number", mirror=0.0 if metric.higher_is_better else None)
            of = self.reading().columns
            noun += f" of {of.get('score') or of.get('loss') or 'the absolute error'}"
        return Measured(str(self.metric), noun, units)

    def shown_units(self, measured: Measured) -> Units:
        """A gap is a distance, in which lower is better whatever the metric's direction."""
        if self.gap is None:
            return measured.units
        low, high = measured.units.low, measured.units.high
        return RATE if measured.units.percent else Units("loss", 0.0, high - low)

    def loss_limit(self, measured: Measured, units: Units) -> float | None:
        """The limit on the loss that is bounded."""
        if not (given := self.at_most_one(*self.limits())):
            return None
        what = measured.noun if self.gap is None else "a gap"
        fitting = Measure.min if units.higher_is_better else Measure.max
        if given in (Measure.min, Measure.max) and given is not fitting:
            better = "higher" if units.higher_is_better else "lower"
            other = (
                ", or add --metric accuracy" if measured.name == "error" and not self.metric else ""
            )
            raise self.refusal(given, f"for {what}, {better} is better; use {fitting}{other}")
        if given is not fitting and (self.gap is not None or not self._takes(given)):
            raise self.refusal(given, f"it is no limit on {what}; use {fitting}")
        if given in (RiskLimit.max_risk, RiskLimit.min_accuracy):
            return self.risk_limit()
        value = self.required(cast(Real, given))
        if units.unit != "number":
            return self._scaled(given, value, units)
        if self.range:  # A quantile needs no range, but one that is given must fit the limit.
            self._scaled(given, value, units)
        elif self.is_percentage(given):
            raise self.refusal(given, "give it without %, or add --range 0 1 if values are shares")
        return float(-value if units.higher_is_better else value)

    def _ungrouped(self, method: str | None) -> Metric[object]:
        if self.metric is None:
            return cast(Metric[object], Mean(method))
        from pacbound.metrics.catalogue import named

        return named(self.metric, method, is_score=self.score is not None)

    def _plain(self, kind: str, is_counted: bool) -> Measured:
        """Speak of the error where the user does, or where the column is plainly one of 0 and 1."""
        if self.metric == "accuracy" or (self.min_accuracy is not None and not self.metric):
            return Measured("accuracy", "accuracy", ACCURACY)
        if self.gap is not None:
            in_own_units = self.range is not None
        elif self.limits():
            named = self.has(Columns.score, Columns.loss) and self.has(Measure.min, Measure.max)
            in_own_units = named or self.has(Measure.min_score, Measure.max_loss)
        else:
            in_own_units = self.range is not None or not is_counted
        if kind != "label" and (self.metric == "mean" or (in_own_units and not self.metric)):
            units = Units("score" if kind == "score" else "loss", *map(float, self.ends()))
            return Measured("mean", f"mean {kind}", units)
        is_error = kind == "label" or is_counted or self.metric == "error"
        return Measured("error", "error" if is_error else "risk", RATE)

    def _takes(self, given: Flag) -> bool:
        """Whether a limit of release 0.1.0 is on the metric that was named."""
        names = {"max_risk": "error", "min_accuracy": "accuracy"}
        return self.metric in (None, names.get(given.name, "mean"))

    def _scaled(self, given: Flag, value: Decimal, units: Units) -> float:
        low, high = (Decimal(0), Decimal(1)) if units.percent else self.ends()
        is_error = units.unit == "number" and not self.has(Columns.score, Columns.loss)
        if is_error or (units.unit == "loss" and (self.gap is not None or self.metric == "mae")):
            low, high = Decimal(0), EXACT.subtract(high, low)
        if self.is_percentage(given) and (low != 0 or high != 1):
            raise self.refusal(given, "give it in the column's own units, without %")
        room = EXACT.subtract(high, value) if units.higher_is_better else EXACT.subtract(value, low)
        scaled = float(EXACT.divide(room, EXACT.subtract(high, low)))
        if 0 <= scaled < 1:
            return scaled
        outcome = "nothing" if scaled < 0 else "anything"
        reason = f"{outcome} from {low} to {high} would pass; check it"
        if units.percent and 1 <= value <= 100 and not self.is_percentage(given):
            reason = f"a rate lies between 0 and 1; write {value:f}% if you mean per cent"
        elif not units.percent and self.range:
            reason += " and --range"
        elif not units.percent and not 0 < value < 1:
            reason = (
                "values are taken to lie from 0 to 1; give the possible ones with --range LO HI"
            )
        raise self.refusal(given, reason)
