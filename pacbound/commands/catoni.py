from dataclasses import replace
from decimal import Context
from typing import Literal

from pacbound.bounds.pac_bayes import catoni_best_lambda, catoni_bound, catoni_grid
from pacbound.commands.base import Certificate, Claim, Question, function
from pacbound.commands.base.gibbs import KlGibbs
from pacbound.numerics.rounding import show
from pacbound.options.groups import ONLY_METHOD
from pacbound.options.option import Choice, IfDropped, Real, flag, one_of
from pacbound.options.parsers import above_one, positive


class Catoni(KlGibbs):
    """Bound a Gibbs classifier: Catoni's form, with lambda.

    By default it finds the best lambda. Choosing lambda from the data has a cost, and with that
    cost the bound equals Seeger's. A --lambda that was fixed beforehand does not pay that cost, so
    it beats Seeger's bound if it is near the best one, and loses to it if not.

    >>> round(catoni(risk=0.1, kl=10, samples=1000).bound, 4)
    0.1645
    """

    question = Question.TRAINING_SET
    usage = ("pacbound catoni --risk 0.1 --kl 10 -n 1000 --lambda 400",)
    lambda_: Real = flag(
        positive,
        "L",
        "A lambda that was fixed before the data was seen.",
        if_dropped=IfDropped.HARMLESS,
    )
    grid_ratio: Real = flag(
        above_one,
        "A",
        "The best lambda on a grid of ratio A.",
        exact=True,
        if_dropped=IfDropped.HARMLESS,
    )
    method: Choice[Literal["catoni"]] = one_of(ONLY_METHOD, if_dropped=IfDropped.HARMLESS)

    def assumptions(self) -> list[str]:
        stated = super().assumptions()
        if self.lambda_:
            stated.append(
                "Lambda was fixed before the examples were seen; tuned on them, this is no bound."
            )
        if self.grid_ratio:
            stated.append("The grid's ratio was fixed before the examples were seen.")
        return stated

    def prove(self, claim: Claim) -> Certificate:
        self.at_most_one(Catoni.lambda_, Catoni.grid_ratio)
        kl, budget, log_delta = self.kl_nats(), claim.budget, claim.budget.log_upper
        risk, samples = self.adjusted(budget)
        if fixed := float(self.lambda_ or 0):
            remedies = ["a --lambda that grows with the examples"]
            record = self.certify_theorem(
                claim, lambda r, n: catoni_bound(r, kl, n, log_delta, fixed), kl, remedies
            )
            return replace(record, kl=kl, lambda_=fixed)
        if self.grid_ratio:
            log_ratio = float(Context(30).ln(self.grid_ratio))
            record = self.certify_theorem(
                claim, lambda r, n: catoni_grid(r, kl, n, log_delta, log_ratio)[0], kl
            )
            _, chosen = catoni_grid(risk, kl, samples, log_delta, log_ratio)
            return replace(record, kl=kl, lambda_=chosen)
        best = catoni_best_lambda(risk, self.cost(kl, samples, budget), samples)
        record = self.certify_theorem(claim, self.theorem("seeger", kl, budget), kl)
        notice = (
            f"The best lambda is {show(best) if best else 'infinite'}. Choosing it on the data is "
            "paid for with ln(2 sqrt(n)), which makes this bound equal to Seeger's."
        )
        return replace(record, kl=kl, lambda_=best, notices=[*record.notices, notice])


catoni = function(Catoni)
