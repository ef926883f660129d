"""What a call sets out to prove, and the limit that decides its verdict."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pacbound.bounds.budget import Budget
from pacbound.metrics.metric import Interval
from pacbound.results.record import Verdict
from pacbound.results.units import RATE, Units

INDEPENDENT = "The examples are independent draws from the population that the claim is about."
AFRESH = "Draw them all afresh: adding examples until it passes voids the guarantee."
ALL_ERRORS = "Every loss is 0 or 1, so the risk is an error rate."
GIBBS_SUBJECT = "the true risk of the Gibbs classifier"


class Limit(NamedTuple):
    """The most that the loss may be, with the units and direction that the user gave it in."""

    loss: float
    units: Units = RATE

    def verdict(self, interval: Interval) -> Verdict:
        """Every verdict on a bound is reached here. A NaN anywhere can only be inconclusive."""
        if interval.upper <= self.loss:
            return "pass"
        if interval.lower is not None and interval.lower > self.loss:
            return "fail"
        return "inconclusive"

    def __str__(self) -> str:
        return f"{self.units.side} {self.units.show_limit(self.loss)}"


class Claim(NamedTuple):
    #: The call, as the certificate records it.
    command: str
    inputs: Mapping[str, object]
    budget: Budget
    limit: Limit | None
    #: What is bounded, as the subject of a sentence and then in full.
    subject: str
    quantity: str
    assumptions: Sequence[str]
    units: Units = RATE
    #: A bound this large says nothing.
    ceiling: float = 1.0
    #: The units of the column that the loss was scaled from, if there is one.
    column: Units | None = None
    #: For a gap, the units of the metric in each group.
    group_units: Units | None = None
    #: The name of what is bounded, as --metric takes it, and what its number of samples counts.
    metric: str = "error"
    rows: str = "examples"
    #: A quantile is bounded as it stands, and leaves the record's fields about a loss empty.
    has_loss: bool = True
    #: Follows advice about more examples, and says how to add them validly.
    how_to_add: str = AFRESH
    #: In a comparison, how the subject begins, and what stands for that in the sentence of a win.
    win: tuple[str, str] | None = None
    #: Leaves out the other methods and the advice, which cost more than the bound.
    brief: bool = False

    def missed_limit(self, interval: Interval) -> float | None:
        """The limit, if the bound misses it and advice is wanted."""
        if self.brief or self.limit is None or self.limit.verdict(interval) == "pass":
            return None
        return self.limit.loss
