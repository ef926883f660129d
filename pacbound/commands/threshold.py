import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pacbound.claims.certify import certify, with_confidence
from pacbound.commands.base import Budget, Certificate, Check, Claim, Question, function
from pacbound.commands.base.check import fixed_beforehand
from pacbound.commands.flags.result_files import RowOptions, trust_assumptions
from pacbound.metrics.metric import Interval, Observed
from pacbound.numerics.rounding import EXACT
from pacbound.options import option
from pacbound.options.groups import Picture, Reuse
from pacbound.options.option import Data, IfDropped, Real, argument, limit
from pacbound.options.parsers import path_or_data, rate
from pacbound.results.chart import Chart, Series
from pacbound.results.units import ACCURACY, RATE

if TYPE_CHECKING:
    from pacbound.metrics.thresholds import Goal, RateName, Thresholds
    from pacbound.metrics.values import Floats, Scores


class Threshold(RowOptions, Reuse, Check, Picture):
    """Find a threshold with a proved recall or precision.

    FILE has a true class and a score for each example, and a score at or above the threshold
    predicts the positive class. Name the column of scores with --prediction, and give one or more
    limits. They are proved for the threshold that is reported, even though it is chosen using
    these same rows.

    >>> threshold(label=[1] * 40 + [0], prediction=[*range(1, 41), 0], min_recall=0.8).threshold
    4.0
    """

    limits_combine = True
    question = Question.TEST_SET
    usage = (
        "(echo label,score; echo 0,0; seq -f 1,%g 40) |\n"
        "  pacbound threshold - --prediction score --min-recall 80%",
    )
    file: Data = argument(path_or_data, "A row per example.", default=None, kw_only=False)
    files: option.Files = option.more_files("Several files, folders or patterns, as one table.")
    min_recall: Real = limit(
        rate, "RATE", "Share of the positives that must be found.", if_dropped=IfDropped.HARMLESS
    )
    min_precision: Real = limit(
        rate,
        "RATE",
        "Share of the predicted positives that must be right.",
        if_dropped=IfDropped.HARMLESS,
    )
    max_false_positive_rate: Real = limit(
        rate, "RATE", "Share of the negatives that may be flagged.", if_dropped=IfDropped.HARMLESS
    )

    def check_limits(self) -> None:
        if not self.limits():
            self.exactly_one(*(flag for flag in self.flags.values() if flag.is_limit))

    def claim(self, budget: Budget) -> Claim:
        budget = budget.split(self.runs or 1, "other_runs").split(
            len(self.limits()), "other_limits"
        )
        held_out = "The scores come from a model that was not trained or chosen on these examples."
        assumptions = [
            "Each row is an independent example, drawn at random from the population that the "
            "claim is about.",
            *(fixed_beforehand(self.runs) or [held_out]),
            "The limits, and any range and filters, were chosen before the results were seen.",
            *trust_assumptions(self.trust),
        ]
        quantity = f"true {' and '.join(goal.rate for goal in self._goals())} at the threshold"
        claim = self.new_claim(budget, None, "", quantity, assumptions)
        return claim._replace(metric="threshold", has_loss=False)

    def prove(self, claim: Claim) -> Certificate:
        from pacbound.metrics.summary import Summary
        from pacbound.metrics.values import ScoreTally

        goals, budget = self._goals(), claim.budget
        # The grid for precision must span the scores, so they are held to a range.
        reading = self.reading()._replace(grading="ranked", can_average=False)
        reading = reading if self.min_precision is None else reading._replace(range=self.ends())
        examples = self.examples(self.file, self.files, reading)
        need_negatives = self.max_false_positive_rate is not None
        summary = Summary(lambda: ScoreTally(need_negatives), examples.name).of(examples.counted())
        thresholds = self._thresholds(summary.whole)
        proved = thresholds.proved(goals, budget.log_upper)
        chosen = proved[-1:] if self.min_recall is None else proved[:1]

        def still_holds(scores: "Scores", budget: Budget) -> bool:
            return bool(len(self._thresholds(scores).proved(goals, budget.log_upper, chosen)))

        record = self._record(claim, thresholds, chosen)
        if self.plot:
            record = replace(record, chart=_chart(thresholds, goals, proved, chosen))
        return self.accounted(record, still_holds, budget, summary, [examples])

    def _goals(self) -> "list[Goal]":
        from pacbound.metrics.thresholds import Goal

        rates: dict[option.Real, RateName] = {
            Threshold.min_recall: "recall",
            Threshold.min_precision: "precision",
            Threshold.max_false_positive_rate: "false-positive rate",
        }
        goals = []
        for given in filter(self.has, rates):
            value, is_most = self.required(given), given is Threshold.max_false_positive_rate
            goals.append(Goal(rates[given], float(value if is_most else EXACT.subtract(1, value))))
            if goals[-1].loss >= 1:
                raise self.refusal(given, "anything would pass this limit; give one such as 90%")
        return goals

    def _thresholds(self, scores: "Scores") -> "Thresholds":
        from pacbound.bounds.thresholds import GRID
        from pacbound.metrics.thresholds import Thresholds

        low, high = self.ends()
        grid = [float(EXACT.fma(point, EXACT.subtract(high, low), low)) for point in GRID]
        return Thresholds(scores, None if self.min_precision is None else grid)

    def _record(self, claim: Claim, thresholds: "Thresholds", chosen: "Floats") -> Certificate:
        goals, rows = self._goals(), len(thresholds.positives) + len(thresholds.negatives)
        method = "order-statistic" if self.min_precision is None else "fallback"
        record = certify(claim, Interval(method, 0), Observed(0, rows))
        record = replace(record, estimate=None, at_most=None, vacuous=None)
        wanted = self.qualifier(_worded(goals))
        if not len(chosen):
            statement = f"No threshold is proved to give {wanted}."
            advice = _advice(thresholds, goals, claim.budget.log_upper)
            return replace(record, verdict="inconclusive", statement=statement, advice=advice)

        def observed(rate: "RateName") -> float | None:
            value = float(thresholds.observed(rate, chosen)[0])
            return None if math.isnan(value) else value

        threshold, opening = float(chosen[0]), with_confidence(claim.budget.delta)
        rule = f"predicting positive at a score of {threshold!r} or more"
        return replace(
            record,
            verdict="pass",
            statement=f"{opening} {rule} gives {wanted}.",
            threshold=threshold,
            recall=observed("recall"),
            precision=observed("precision"),
            false_positive_rate=observed("false-positive rate"),
        )


def _worded(goals: "Sequence[Goal]") -> str:
    return " and ".join(
        f"a true {goal.rate} of {units.side} {units.show_limit(goal.loss)}"
        for goal in goals
        for units in [RATE if goal.rate == "false-positive rate" else ACCURACY]
    )


def _advice(thresholds: "Thresholds", goals: "Sequence[Goal]", log_each: float) -> str:
    """For each limit, the nearest that could be proved beside the others."""
    choices = [
        _worded([*goals[:index], nearest, *goals[index + 1 :]])
        for index in range(len(goals))
        if (nearest := thresholds.loosened(goals, index, log_each))
    ]
    if not choices:
        alone = (thresholds.loosened([goal], 0, log_each) for goal in goals)
        choices = [f"{_worded([goal])} alone" for goal in alone if goal]
    counts = f"{len(thresholds.positives):,} positives and {len(thresholds.negatives):,} negatives"
    if not choices:
        return f"With {counts}, no limit can be proved; it takes a larger, fresh set."
    return f"These {counts} would prove {'; or '.join(choices)}."


def _chart(
    thresholds: "Thresholds", goals: "Sequence[Goal]", proved: "Floats", chosen: "Floats"
) -> Chart:
    import numpy as np

    scores = np.concatenate([thresholds.positives, thresholds.negatives, proved])
    scores = scores[np.isfinite(scores)] if np.isfinite(scores).any() else np.zeros(1)
    x = np.unique([*np.linspace(scores.min(), scores.max(), 500), *chosen])
    rates: dict[RateName, None] = {"recall": None, "precision": None}
    rates |= dict.fromkeys(goal.rate for goal in goals)
    series = [
        Series(f"observed {rate}", x.tolist(), thresholds.observed(rate, x).tolist())
        for rate in rates
    ]
    levels = [
        (
            f"limit on {goal.rate}",
            goal.loss if goal.rate == "false-positive rate" else 1 - goal.loss,
        )
        for goal in goals
    ]
    # Precision is not monotone, so the proved thresholds may form several stretches.
    is_proved = np.isin(thresholds.candidates, proved)
    edges = np.flatnonzero(np.diff([0, *is_proved, 0])).reshape(-1, 2)
    at = thresholds.candidates.tolist()
    regions = [("proved", at[end - 1], at[start]) for start, end in edges]
    regions += [("chosen threshold", one, one) for one in chosen.tolist()]
    return Chart("threshold", "rate", series, levels, regions=regions)


threshold = function(Threshold)
