from typing import Literal

from pacbound.commands.base import Question, function
from pacbound.commands.base.gibbs import KlGibbs
from pacbound.options.groups import ONLY_METHOD
from pacbound.options.option import Choice, IfDropped, one_of


class McAllester(KlGibbs):
    """Bound a Gibbs classifier: the textbook form.

    The risk plus a square-root gap. `seeger` takes the same inputs and is never looser.

    >>> round(mcallester(risk=0.1, kl=10, samples=1000).bound, 4)
    0.1926
    """

    question = Question.TRAINING_SET
    usage = ("pacbound mcallester --risk 0.1 --kl 10 -n 1000",)
    method: Choice[Literal["mcallester"]] = one_of(ONLY_METHOD, if_dropped=IfDropped.HARMLESS)


mcallester = function(McAllester)
