"""The options with which `samples-needed` plans for a rate of two classes, such as recall."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING

from pacbound.bounds.planning import MAX_SAMPLES
from pacbound.messages import Message, Setting
from pacbound.metrics.catalogue import named, parse
from pacbound.numerics.rounding import EXACT
from pacbound.options.call import Options
from pacbound.options.option import Name, Real, flag, limit
from pacbound.options.parsers import rate

if TYPE_CHECKING:
    from pacbound.metrics.rates import Rate

_RATES = "recall, precision, specificity or false-positive-rate"


class RateGoal(Options):
    heading = "Planning for recall and other rates"
    metric: Name = flag(parse, "NAME", f"{_RATES}.", from_column=False)
    min: Real = limit(
        rate, "RATE", "Plan to prove the metric at least this.", exact=True, from_column=False
    )
    max: Real = limit(
        rate, "RATE", "Plan to prove the false-positive rate at most this.", from_column=False
    )
    true_value: Real = flag(
        rate, "RATE", "The metric's true value that you expect.", exact=True, from_column=False
    )
    prevalence: Real = flag(
        rate,
        "RATE",
        "The share of all rows that the metric is about: the positives for recall, the predicted "
        "positives for precision, and otherwise the negatives.",
        exact=True,
        from_column=False,
    )

    def rate_metric(self) -> "Rate":
        """Return the metric to plan for, or refuse one that is no rate of two classes."""
        from pacbound.metrics.rates import Rate

        metric: object = named(self.required(RateGoal.metric), None, is_score=False)
        if not isinstance(metric, Rate):
            plain = Message(Setting("max_risk"), " or ", Setting("min_accuracy"))
            reason = Message(f"choose {_RATES}; for the error, drop it and give ", plain)
            raise self.refusal(RateGoal.metric, reason)
        return metric

    def rate_limit(self) -> Real:
        """Return the metric's kind of limit, or refuse a call that lacks it or has the other."""
        metric = self.rate_metric()
        fitting, other = RateGoal.max, RateGoal.min
        if metric.higher_is_better:
            fitting, other = other, fitting
        better = "higher" if metric.higher_is_better else "lower"
        self.forbid(other, reason=Message(f"for {metric.noun}, {better} is better; use ", fitting))
        self.exactly_one(fitting)
        return fitting

    def as_risk(self, value: Decimal) -> float:
        """Return the share of the metric's rows that are wrong, if it has this value."""
        return float(EXACT.subtract(1, value) if self.rate_metric().higher_is_better else value)

    def rows_to_draw(self, samples: int) -> int:
        """Return how many rows hold so many of the metric's on average, or refuse too many."""
        share = self.required(RateGoal.prevalence)
        if EXACT.multiply(share, MAX_SAMPLES) < samples:
            raise self.refusal(RateGoal.prevalence, "it takes more than 10^12 rows; check it")
        return math.ceil(samples / Fraction(share))
