from collections.abc import Mapping
from typing import Literal

from pacbound.bounds import pac_bayes
from pacbound.commands.base import Budget, Question, function
from pacbound.commands.base.gibbs import KlGibbs
from pacbound.messages import Message, Setting
from pacbound.options.groups import ONLY_METHOD
from pacbound.options.option import Choice, IfDropped, one_of
from pacbound.options.parsers import is_word


class Seeger(KlGibbs):
    """Bound a Gibbs classifier: the usual PAC-Bayes form.

    The Gibbs classifier draws a fresh model from the posterior for each prediction. It is not the
    mean network. This bound has nothing to tune, and is never looser than `mcallester`. `catoni`
    can be a little tighter, if its lambda was well chosen before the data was seen.

    >>> round(seeger(risk=0.028, kl=5144, samples=55000, delta=0.025, prior_index=370).bound, 3)
    0.161
    """

    question = Question.TRAINING_SET
    usage = ("pacbound seeger --risk 0.028 --kl 5144 -n 55000",)
    constant: Choice[Literal["maurer", "exact"]] = one_of(
        "The constant in the bound: Maurer's 2 sqrt(n), the default, or the smaller exact one.",
        if_dropped=IfDropped.HARMLESS,
    )
    method: Choice[Literal["seeger"]] = one_of(ONLY_METHOD, if_dropped=IfDropped.HARMLESS)

    @classmethod
    def unusable(cls, options: Mapping[str, object]) -> set[str]:
        is_for_ensembles = is_word(options.get("constant"), "per-example", "plain")
        return {"constant"} if is_for_ensembles else set()

    def cost(self, kl: float, samples: float, budget: Budget) -> float:
        if exact := self.constant == "exact":
            constant = Setting("constant", "exact")
            reason = Message(constant, " needs independence; drop ", constant)
            self.forbid(Seeger.chromatic_number, reason=reason)
        return pac_bayes.cost(kl, samples, budget.log_upper, exact)


seeger = function(Seeger)
