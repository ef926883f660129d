from dataclasses import replace
from typing import Literal

from pacbound.commands.shared import Budget, Certificate, Claim, Question, function
from pacbound.commands.shared.check import CountedCheck, TwoSidedCheck
from pacbound.metrics.mean import Mean
from pacbound.options.groups import CLASS_SIZES, TIGHTEST, ClassSize, Picture
from pacbound.options.option import Choice, one_of

_FIXED = "The class was fixed before these examples were seen; the model may be any member."


class Finite(CountedCheck, TwoSidedCheck, ClassSize, Picture):
    """Bound a model that was chosen from a finite class.

    The class must be fixed before the examples are seen.

    >>> finite(errors=37, samples=2000, hypotheses="2^50").statement
    'With 95% confidence the true error is at most 5.588%.'
    """

    question = Question.TRAINING_SET
    usage = ("pacbound finite --errors 37 -n 2000 --hypotheses 2^50",)
    method: Choice[Literal["binomial", "kl", "hoeffding"]] = one_of(TIGHTEST)

    def claim(self, budget: Budget) -> Claim:
        self.exactly_one(*CLASS_SIZES)
        budget = budget.shared(self.log_class_size(), "other_hypotheses")
        assumptions = [_FIXED, *self.reuse_assumptions()]
        return self.counted_claim(budget, "one model from a finite class", assumptions)

    def prove(self, claim: Claim) -> Certificate:
        record = self.certify_counts(claim, Mean(self.method))
        return replace(record, log_hypotheses=self.log_class_size())


finite = function(Finite)
