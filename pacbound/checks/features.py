"""Refuses what a metric does not declare that it supports."""

from collections.abc import Sequence
from typing import NamedTuple, assert_never

from pacbound.checks.valid_fixes import ONE_ROW_EACH, fixed_size
from pacbound.errors import InputError
from pacbound.messages import COL, Message, Phrase, Setting, Text
from pacbound.metrics.metric import Evidence, Feature, Metric


class Asked(NamedTuple):
    """A feature that a call needs, with the option that needs it as the user gave it."""

    feature: Feature
    option: Phrase


def require_support(metric: Metric[Evidence], asked: Sequence[Asked]) -> None:
    """Refuse a call that asks for more than the metric supports, or that lacks what it needs."""
    for feature, option in asked:
        if feature not in metric.supports:
            raise InputError(option, ": ", _reason(feature, option, metric.noun))
    if metric.grading == "attempts" and Feature.CLUSTERS not in dict(asked):
        problem = f"{metric.noun} needs the column that names the task"
        raise InputError(f"{problem}; add ", Setting("cluster", COL))


def _reason(feature: Feature, option: Phrase, noun: str) -> Text:
    match feature:
        case Feature.COUNTS:
            return "it needs a file; name one"
        case Feature.CONFUSION:
            return "the counts of two classes do not determine it; give a file in their place"
        case Feature.NO_TRUE_NEGATIVES:
            return Message(
                f"{noun or 'the error'} needs the true negatives too; add ", Setting("tn")
            )
        case Feature.METHOD:
            return "this claim has one method only; drop it"
        case Feature.CLUSTERS:
            return Message(f"{noun} is not a mean over rows; ", ONE_ROW_EACH)
        case Feature.GROUPS:
            fix = Message("bound each group by itself with ", Setting("by"))
            return Message(f"{noun} is not a mean over rows, so no bound is proved for this; ", fix)
        case Feature.SEQUENTIAL:
            return Message(f"{noun} is not a mean over rows; ", fixed_size(option))
        case Feature.STOPPING:
            return Message("a task takes several rows; use ", Setting("sequential", True))
        case Feature.SLICES | Feature.POPULATION | Feature.JUDGE:
            return f"no bound is proved for it with {noun}; drop one"
        case Feature.PAIRING:
            return "no bound is proved on its difference; bound each model with validate"
        case _:
            assert_never(feature)
