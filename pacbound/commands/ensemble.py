import math
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from pacbound.claims.claim import ALL_ERRORS, GIBBS_SUBJECT, INDEPENDENT
from pacbound.commands.base import Budget, Certificate, Check, Claim, Question, function
from pacbound.commands.flags.result_files import TRUST, Kinds, trust_assumptions
from pacbound.errors import InputError
from pacbound.options.groups import IGNORE, MAX_LOSS, Picture, RiskLimit
from pacbound.options.lists import distribution
from pacbound.options.option import (
    Chances,
    Choice,
    Data,
    IfDropped,
    Names,
    Real,
    Switch,
    argument,
    flag,
    one_of,
    switch,
)
from pacbound.options.parsers import path_or_data, rate
from pacbound.results.units import Units

if TYPE_CHECKING:
    from pacbound.models.ensembles import Floats
    from pacbound.models.members import Members

Method = Literal["gibbs", "best", "vote", "bayes", "second-order"]
_CLIPPED = "cross-entropy, in nats, of the weighted mean of the clipped probabilities"
_FILL_IN = "give every example a row with each model's result"
_TOO_GOOD = (
    "The members, or their vote, are nearly perfect here. If they were trained on these rows, this "
    "is no bound: use fresh rows, or leave their training rows blank and add --out-of-bag."
)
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
    method: Choice[Method] = one_of("What to bound. Required.", if_dropped=IfDropped.HARMLESS)
    min_probability: Real = flag(
        rate,
        "P",
        "Raise smaller probabilities to this. Default 0.001.",
        if_dropped=IfDropped.HARMLESS,
    )
    max_loss: Real = MAX_LOSS
    ignore: Names = IGNORE
    prior: Chances = flag(
        distribution,
        "P,...",
        "Each model's prior mass, fixed beforehand. Default uniform.",
        exact=True,
        if_dropped=IfDropped.HARMLESS,
    )
    out_of_bag: Switch = switch(
        "A blank cell is a row that the model was trained on.", if_dropped=IfDropped.HARMLESS
    )
    trust: Kinds = TRUST

    def claim(self, budget: Budget) -> Claim:
        if self.file is None or self.method is None:
            raise InputError(
                "ensemble needs a FILE and --method: gibbs, best or vote for losses, "
                "bayes or second-order for probabilities of the true label"
            )
        subject, quantity = _CLAIMS[self.method]
        assumptions = [INDEPENDENT, "The models were trained and listed without these examples."]
        if self.out_of_bag:
            assumptions[1] = (
                "The rows that each model was trained on were picked at random. Its other rows "
                "played no part in it, not even in early stopping."
            )
        if self.prior:
            assumptions.append("The prior was fixed before the examples were seen.")
        assumptions += trust_assumptions(self.trust)
        if self.method in ("gibbs", "best", "vote"):
            reason = "it is for --method bayes or second-order; gate a risk with --max-risk"
            self.forbid(Ensemble.min_probability, MAX_LOSS, reason=reason)
            return self.new_claim(budget, self.risk_limit(), subject, quantity, assumptions)
        self.forbid(Ensemble.out_of_bag, reason="it is for --method gibbs, best or vote; drop it")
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
        import numpy as np

        from pacbound.models.members import looks_trained_on, read_members

        members = read_members(self.file, self.ignore, self.method == "vote", self.out_of_bag)
        matrix, notices, is_loss = members.matrix, list(members.notices), claim.units.unit == "rate"
        record = self._weighed(claim, matrix)
        if record.verdict == "pass":
            self._check_doubts(claim._replace(brief=True), members, is_loss)
        if self.method == "gibbs" and (np.isin(matrix, (0, 1)) | np.isnan(matrix)).all():
            record = replace(record, assumptions=[*record.assumptions, ALL_ERRORS])
        if is_loss and np.nanmean(matrix) > 0.5:
            notices.append("Most losses are high. A cell is a loss: 1 for wrong, 0 for right.")
        if not self.out_of_bag and looks_trained_on(matrix if is_loss else 1 - matrix):
            notices.append(_TOO_GOOD)
        record = replace(record, method=self.method, models=members.names)
        return replace(record, notices=notices, sources=[members.source])

    def _check_doubts(self, claim: Claim, members: "Members", is_loss: bool) -> None:
        import numpy as np

        from pacbound.claims.doubts import DoubtError, check_matrix
        from pacbound.models.members import worst_of_each_id

        check_matrix(members.doubts, self.trust)
        doubts = [one for one in members.doubts if one.missing and one.kind not in self.trust]
        lost = np.full((sum(one.missing for one in doubts), len(members.names)), float(is_loss))

        def passes(matrix: "Floats") -> bool:
            return self._weighed(claim, np.vstack([matrix, lost])).verdict == "pass"

        if doubts and not passes(members.matrix):
            raise DoubtError.of(doubts[0]._replace(fix=_FILL_IN), "the pass depends")
        for one in members.repeats if "repeated-ids" not in self.trust else ():
            # A row that is out of bag may be the copy of one that the model was trained on.
            if self.out_of_bag or not passes(worst_of_each_id(members.matrix, one, is_loss)):
                raise DoubtError.of(one.doubt, "the pass depends")

    def _weighed(self, claim: Claim, matrix: "Floats") -> Certificate:
        import numpy as np

        from pacbound.models import ensemble_bounds as bounds

        prior = np.array(self.prior or [1] * matrix.shape[1], dtype=float)
        if len(prior) != matrix.shape[1]:
            reason = f"there are {matrix.shape[1]:,} models; give one mass for each, in their order"
            raise self.refusal(Ensemble.prior, reason)
        # A model without prior mass can get no weight.
        has_mass = prior > 1e-300
        prior, matrix = (
            prior[has_mass] / math.fsum(prior),
            matrix[:, has_mass] if not has_mass.all() else matrix,
        )
        if self.method in ("bayes", "second-order"):
            record = bounds.log_loss(claim, matrix, prior, self._floor(), self.method == "bayes")
        else:
            methods = {"gibbs": bounds.gibbs, "best": bounds.best, "vote": bounds.vote}
            record = methods[self.required(Ensemble.method)](claim, matrix, prior)
        weights = np.zeros(len(has_mass))
        weights[has_mass] = record.weights
        return replace(record, weights=weights.tolist())

    def _floor(self) -> float:
        return 0.001 if self.min_probability is None else float(self.min_probability)


ensemble = function(Ensemble)
