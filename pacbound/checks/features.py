"""Refuses what a metric does not declare that it supports."""

from collections.abc import Sequence
from typing import NamedTuple, assert_never

from pacbound.checks.valid_fixes import ONE_ROW_EACH, fixed_size
from pacbound.errors import InputError
from pacbound.messages import COL, Message, Phrase, Placeholder, Setting, Text, listed
from pacbound.metrics.metric import Evidence, Feature, Metric

_CAP = Setting("cap", Placeholder("C"))
_ADD_CAP = Message(
    "add ",
    _CAP,
    ", the most mistakes that any one document can hold, fixed without a look at these results",
)


class Asked(NamedTuple):
    """A feature that a call needs, with the option that needs it as the user gave it."""

    feature: Feature
    option: Phrase


def require_support(metric: Metric[Evidence], asked: Sequence[Asked]) -> None:
    """Refuse a call that asks for more than the metric supports, or that lacks what it needs."""
    for feature, option in asked:
        if feature not in metric.supports:
            raise InputError(option, ": ", _reason(feature, option, metric))
    for feature in metric.needs - dict(asked).keys():
        raise InputError(_need(feature, metric))


def require_method(metric: Metric[Evidence], method: str | None) -> None:
    """Refuse a method that the metric does not declare."""
    if method is not None and method not in metric.methods:
        fix = Message("drop it, or use ", Setting("method"), " ", listed(metric.methods))
        raise InputError(Setting("method", method), ": it is not proved for this claim; ", fix)


def could_cluster(metric: Metric[Evidence]) -> bool:
    """Return whether the metric takes clusters, if need be with a cap."""
    has_documents = Feature.CAP in metric.supports and Feature.WEIGHTS not in metric.supports
    return Feature.CLUSTERS in metric.supports or has_documents


def _need(feature: Feature, metric: Metric[Evidence]) -> Text:
    cluster = Setting("cluster", COL)
    if feature is Feature.CAP and Feature.WEIGHTS in metric.supports:
        problem = "one unseen row could outweigh all the others, so weights need a cap"
        return Message(f"{problem}; add ", _CAP, ", the largest weight that any example can have")
    if feature is Feature.CAP:
        problem = f"one unseen document could outweigh all the others, so the {metric.noun}"
        return Message(f"{problem} needs a cap; ", _ADD_CAP)
    if metric.grading == "attempts":
        return Message(f"{metric.noun} needs the column that names the task; add ", cluster)
    weight = Message(" or ", Setting("weight", COL)) if metric.has_weighted_form else ""
    fix = Message("add ", cluster, weight, ", or drop it")
    return Message(Setting("cap"), " is the most that a document or a weight can be; ", fix)


def _reason(feature: Feature, option: Phrase, metric: Metric[Evidence]) -> Text:
    is_rate_of_documents = Feature.CAP in metric.supports and Feature.CLUSTERS in metric.needs
    noun = f"{metric.noun} over documents" if is_rate_of_documents else metric.noun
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
        case Feature.CLUSTERS if could_cluster(metric):
            return Message(f"{noun} over documents needs a cap; ", _ADD_CAP)
        case Feature.CLUSTERS:
            return Message(f"no bound is proved for it with {noun}; ", ONE_ROW_EACH)
        case Feature.GROUPS:
            fix = Message("bound each group by itself with ", Setting("by"))
            return Message(f"no bound is proved for it with {noun}; ", fix)
        case Feature.SEQUENTIAL:
            return Message(f"no sequential bound is proved for {noun}; ", fixed_size(option))
        case Feature.STOPPING:
            return Message("a task takes several rows; use ", Setting("sequential", True))
        case Feature.SLICES | Feature.POPULATION | Feature.JUDGE:
            return f"no bound is proved for it with {noun}; drop one"
        case Feature.PAIRING:
            return "no bound is proved on its difference here; bound each model with validate"
        case Feature.AMOUNTS:
            return Message(
                "it is a column of ", Setting("metric", "ratio"), "; add that, or drop it"
            )
        case Feature.WEIGHTS:
            fix = Message("bound each stratum by itself with ", Setting("by"))
            return Message(f"no bound is proved for it with {noun}; ", fix)
        case Feature.CAP:
            uses = "ratios, and in validate for weights and F1, precision or recall by document"
            return f"it is for {uses}; drop it"
        case _:
            assert_never(feature)
