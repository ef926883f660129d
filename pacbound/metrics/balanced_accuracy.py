"""Balanced accuracy: the accuracy in each class, averaged over the classes."""

from pacbound.metrics.groups import Grouped, Macro
from pacbound.metrics.mean import Mean
from pacbound.metrics.metric import Feature, Request


class BalancedAccuracy(Macro):
    too_few = "fewer than two classes among the labels", Grouped.too_few[1]

    def __init__(self, method: str | None) -> None:
        super().__init__(Mean(), None, method)
        self.noun = "balanced accuracy"
        self.grading = "classes"
        self.higher_is_better = True
        self.supports = frozenset({Feature.SLICES, Feature.CONFUSION, Feature.METHOD})


def build(request: Request) -> BalancedAccuracy:
    return BalancedAccuracy(request.method)
