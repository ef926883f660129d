import math
from dataclasses import replace
from typing import Literal

from pacbound.claims.claim import GIBBS_SUBJECT, INDEPENDENT
from pacbound.commands.shared import Budget, Certificate, Check, Claim, Question, function
from pacbound.errors import InputError
from pacbound.options.groups import IGNORE, MAX_LOSS, Picture, RiskLimit
from pacbound.options.option import Choice, Data, Names, Real, argument, flag, one_of
from pacbound.options.parsers import path_or_data, rate
from pacbound.results.units import Units

Method = Literal["gibbs", "best", "vote", "bayes", "second-order"]
_CLIPPED = "cross-entropy, in nats, of the weighted mean of the clipped probabilities"
_CLAIMS = {
    "gibbs": (
        GIBBS_SUBJECT,
        "true risk of the Gibbs classifier, which draws a model by these weights for each "
        "prediction; not the risk of their vote",
    ),
    "best": ("the true risk of the best model", "true risk of the one model that did best here"),
    "vote": ("the true error of the weighted vote", "true error of the weighted majority vote"),
    "bayes": ("the true clipped cross-entropy", f"{_CLIPPED}, under the Bayes posterior"),
    "second-order": ("the true clipped cross-entropy", f"{_CLIPPED}, under the fitted posterior"),
}


class Ensemble(RiskLimit, Check, Picture):
    """Weigh several models, and bound the result.

    FILE has a row for each example and a column for each model. gibbs, best and vote read losses;
    bayes and second-order read the probability given to the true label.

    >>> ensemble({"a": [0, 0, 1], "b": [1, 0, 1]}, method="best").weights
    (1.0, 0.0)
    """

    question = Question.TEST_SET
    usage = (r"printf 'a,b,c\n0,0,1\n0,1,0\n0,0,0\n' | pacbound ensemble - --method vote",)
    file: Data = argument(path_or_data, "A column for each model.", default=None, kw_only=False)
    method: Choice[Method] = one_of("What to bound. Required.")
    min_probability: Real = flag(rate, "P", "Raise smaller probabilities to this. Default 0.001.")
    max_loss: Real = MAX_LOSS
    ignore: Names = IGNORE

    def claim(self, budget: Budget) -> Claim:
        if self.file is None or self.method is None:
            raise InputError(
                "ensemble needs a FILE and --method: gibbs, best or vote for losses, "
                "bayes or second-order for probabilities of the true label"
            )
        subject, quantity = _CLAIMS[self.method]
        assumptions = [INDEPENDENT, "The models were trained and listed without these examples."]
        if self.method in ("gibbs", "best", "vote"):
            reason = "it is for --method bayes or second-order; gate a risk with --max-risk"
            self.forbid(Ensemble.min_probability, MAX_LOSS, reason=reason)
            return self.new_claim(budget, self.risk_limit(), subject, quantity, assumptions)
        self.forbid(*RiskLimit.flags.values(), reason="this bounds a log loss; use --max-loss")
        if not 1e-300 <= self._floor() <= 0.99:
            reason = "give a small positive number, such as 0.001"
            raise self.refusal(Ensemble.min_probability, reason)
        limit = None if self.max_loss is None else float(self.max_loss)
        ceiling = -math.log(self._floor())
        if limit is not None and limit >= ceiling:
            raise self.refusal(MAX_LOSS, "any clipped loss would pass; lower it")
        assumptions.append(
            f"Probabilities are clipped below at {self._floor():g}, a floor chosen beforehand. "
            "Unclipped, the log loss may be infinite."
        )
        return self.new_claim(budget, limit, subject, quantity, assumptions, Units("nats"), ceiling)

    def prove(self, claim: Claim) -> Certificate:
        from pacbound.models import ensemble_bounds as bounds

        members = bounds.read_members(self.file, self.ignore, need_errors=self.method == "vote")
        if self.method in ("bayes", "second-order"):
            record = bounds.log_loss(claim, members.matrix, self._floor(), self.method == "bayes")
        else:
            methods = {"gibbs": bounds.gibbs, "best": bounds.best, "vote": bounds.vote}
            record = methods[self.required(Ensemble.method)](claim, members.matrix)
        notices = list(members.notices)
        if claim.units.unit == "rate" and members.matrix.mean() > 0.5:
            notices.append("Most losses are high. A cell is a loss: 1 for wrong, 0 for right.")
        record = replace(record, method=self.method, models=members.names)
        return replace(record, notices=notices, sources=[members.source])

    def _floor(self) -> float:
        return 0.001 if self.min_probability is None else float(self.min_probability)


ensemble = function(Ensemble)
