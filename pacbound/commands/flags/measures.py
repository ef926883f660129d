"""The flags that say which metric `validate` bounds, and against which limit."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pacbound.checks.measure import GivenLimit, Groups, LimitName
from pacbound.commands.flags.result_columns import Columns
from pacbound.commands.flags.result_files import Column, FileOptions
from pacbound.metrics.catalogue import CHOICES, parse
from pacbound.options.groups import MAX_LOSS, RiskLimit
from pacbound.options.option import IfDropped, Name, Real, flag, limit
from pacbound.options.parsers import name_or_data, number_or_percent

if TYPE_CHECKING:
    from pacbound.rows.read_options import Role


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


class MetricFlags(RiskLimit, Columns, Grouping):
    heading = "What to bound"
    metric: Name = flag(
        parse,
        "NAME",
        f"{CHOICES}. Default error.",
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

    def groups(self) -> Groups | None:
        if not self.at_most_one(Grouping.macro, Grouping.gap):
            return None
        column = self.columns()["group"]
        return Groups(column if isinstance(column, str) else "the data", self.gap is not None)

    def given_limit(self) -> GivenLimit | None:
        limits: dict[LimitName, Real] = {
            "max_risk": RiskLimit.max_risk,
            "min_accuracy": RiskLimit.min_accuracy,
            "min_score": MetricFlags.min_score,
            "max_loss": MetricFlags.max_loss,
            "min": MetricFlags.min,
            "max": MetricFlags.max,
        }
        self.risk_limit()  # It refuses a rate that anything would pass.
        for name, given in limits.items():
            if self.has(given):
                value = self.required(given)
                return GivenLimit(name, value, self.is_percentage(given), self.typed(given))
        return None
