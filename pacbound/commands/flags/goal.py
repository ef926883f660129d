"""What `samples-needed` is to plan for, where the claim is on one model."""

from decimal import Decimal
from typing import NamedTuple

from pacbound.commands.flags.rate_goal import RateGoal
from pacbound.messages import Message, Setting
from pacbound.numerics.rounding import EXACT, show_exact
from pacbound.options import groups
from pacbound.options.option import Count, Flag, Real, flag, limit
from pacbound.options.parsers import rate

_WHOLE_GAP = Setting("gap", "100%")


class Figure(NamedTuple):
    """A limit or a true value: as the risk that the plan works with, and as the user gave it."""

    flag: Flag
    risk: float
    value: Decimal
    noun: str
    higher_is_better: bool = False

    def shown(self) -> str:
        return show_exact(float(self.value), percent=True)


class Expectations(groups.RiskLimit):
    heading = "What you expect"
    gap: Real = limit(
        rate, "RATE", "Plan for a textbook bound at most this far above the observed error."
    )
    errors: Count = groups.ERRORS
    risk: Real = flag(rate, "RATE", "The error, or other risk, that you expect to observe.")
    true_risk: Real = flag(rate, "RATE", "The true error that you expect.")
    true_accuracy: Real = flag(
        rate, "RATE", "The true accuracy that you expect.", exact=True, from_column=False
    )
    power: Real = flag(rate, "RATE", "The chance of passing that you want. Default 80%.")


class Goal(Expectations, RateGoal):
    """The error, the accuracy and a rate of two classes all come to a risk."""

    def target(self) -> Figure | None:
        """Return the limit to prove, if there is one. Refuse one that anything would pass."""
        if self.metric:
            target = self._of_metric(self.rate_limit())
            if target.risk >= 1:
                raise self.refusal(target.flag, "anything would pass this limit; check it")
            return target
        if self.max_risk == 1:
            fix = Message("for the size at which a bound stops being vacuous, give ", _WHOLE_GAP)
            reason = Message("anything would pass this limit; write 1% for one per cent, or ", fix)
            raise self.refusal(Goal.max_risk, reason)
        if (risk := self.risk_limit()) is None:
            return None
        if self.min_accuracy is not None:
            return Figure(Goal.min_accuracy, risk, self.min_accuracy, "accuracy", True)
        return Figure(Goal.max_risk, risk, self.required(Goal.max_risk), "error")

    def truth(self) -> Figure | None:
        """Return what the model is expected to be in truth, if that was given."""
        if self.true_value is not None:
            return self._of_metric(Goal.true_value)
        if self.true_accuracy is not None:
            risk = float(EXACT.subtract(1, self.true_accuracy))
            return Figure(Goal.true_accuracy, risk, self.true_accuracy, "accuracy", True)
        if self.true_risk is not None:
            return Figure(Goal.true_risk, float(self.true_risk), self.true_risk, "error")
        return None

    def counted(self) -> str:
        """Return what the planned number counts."""
        return self.rate_metric().rows if self.metric else "examples"

    def check_metric_options(self) -> None:
        """Refuse a rate's options without --metric, and those of the plain error with it."""
        if not self.metric:
            reason = Message("it goes with ", Goal.metric, "; add that")
            self.forbid(*RateGoal.flags.values(), reason=reason)
            return
        about = Message("it is about the error, not ", self.typed(Goal.metric), "; use ")
        fitting = Goal.min if self.rate_metric().higher_is_better else Goal.max
        self.forbid(Goal.max_risk, Goal.min_accuracy, Goal.gap, reason=Message(about, fitting))
        expected = Goal.risk, Goal.true_risk, Goal.true_accuracy
        self.forbid(*expected, reason=Message(about, Goal.true_value))

    def _of_metric(self, given: Real) -> Figure:
        metric = self.rate_metric()
        value = self.required(given)
        return Figure(given, self.as_risk(value), value, metric.noun, metric.higher_is_better)
