from typing import Literal

from pacbound.bounds.pac_bayes import renyi_bound
from pacbound.commands.base import Certificate, Claim, Question, function
from pacbound.commands.base.gibbs import Gibbs
from pacbound.numerics.rounding import EXACT
from pacbound.options.groups import ONLY_METHOD
from pacbound.options.option import Choice, IfDropped, Real, flag, one_of
from pacbound.options.parsers import above_one, nats


class Renyi(Gibbs):
    """Bound a Gibbs classifier by a Renyi divergence.

    `pacbound kl --order A` computes the divergence of two Gaussians.

    >>> round(renyi(risk=0.015, divergence=0.938, samples=96573).bound, 4)
    0.0265
    """

    question = Question.TRAINING_SET
    usage = ("pacbound renyi --risk 0.04 --divergence 2 -n 70000",)
    divergence: Real = flag(
        nats, "NATS", "Renyi divergence of posterior from prior.", if_dropped=IfDropped.HARMLESS
    )
    order: Real = flag(
        above_one, "A", "Its order, above 1. Default 2.", exact=True, if_dropped=IfDropped.HARMLESS
    )
    method: Choice[Literal["renyi"]] = one_of(ONLY_METHOD, if_dropped=IfDropped.HARMLESS)

    def assumptions(self) -> list[str]:
        return [*super().assumptions(), "The order was fixed before the examples were seen."]

    def prove(self, claim: Claim) -> Certificate:
        divergence, order = float(self.required(Renyi.divergence)), self.order or 2
        conjugate = float(EXACT.divide(order, EXACT.subtract(order, 1)))

        def theorem(risk: float, samples: float) -> float:
            return renyi_bound(risk, divergence, samples, claim.budget.log_upper, conjugate)

        # The KL divergence is at most the Rényi divergence of any order above 1.
        return self.certify_theorem(claim, theorem, kl=divergence)


renyi = function(Renyi)
