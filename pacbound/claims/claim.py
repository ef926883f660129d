"""What a call sets out to prove, and the limit that decides its verdict."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pacbound.bounds.budget import Budget
from pacbound.bounds.compression import Code
from pacbound.metrics.metric import Interval
from pacbound.results.record import Verdict
from pacbound.results.units import RATE, Units

INDEPENDENT = "The examples are independent draws from the population that the claim is about."
AFRESH = "Draw them all afresh: adding examples until it passes voids the guarantee."


class Limit(NamedTuple):
    """The most that the loss may be, with the units and direction that the user gave it in."""

    loss: float
    units: Units = RATE

    def verdict(self, interval: Interval) -> Verdict:
        """Compare a bound with the limit. A NaN anywhere can only be inconclusive."""
        if interval.upper <= self.loss:
            return "pass"
        if interval.lower is not None and interval.lower > self.loss:
            return "fail"
        return "inconclusive"

    def __str__(self) -> str:
        return f"{self.units.side} {self.units.show_limit(self.loss)}"


class Subject(NamedTuple):
    """What is bounded, in the parts that a sentence is made of.

    >>> str(Subject("recall", asides=["where region=north"], ending="in the worst slice"))
    'the true recall, where region=north, in the worst slice'
    """

    noun: str
    #: The words before the noun.
    owner: str = "the true"
    #: Which predictor it is about, where that is not plain.
    of: str = ""
    is_less_baseline: bool = False
    #: The classes, groups or fixed set that it covers.
    scope: str = ""
    #: Which rows it is about, and how they are weighted.
    asides: Sequence[str] = ()
    ending: str = ""

    def __str__(self) -> str:
        words = self._head()
        if between := self._between_commas():
            words = ", ".join([words, *between]) + ","
        return f"{words} {self.ending}" if self.ending else words

    def at_end_of_clause(self) -> str:
        """Return the words without the ending, and without the comma that closes an aside."""
        return ", ".join([self._head(), *self._between_commas()])

    def _head(self) -> str:
        return f"{self.owner} {self.noun} of {self.of}" if self.of else f"{self.owner} {self.noun}"

    def _between_commas(self) -> list[str]:
        difference = "less the baseline's" if self.is_less_baseline else ""
        return [words for words in (difference, self.scope, *self.asides) if words]


GIBBS_RISK = Subject("risk", of="the Gibbs classifier")


class Win(NamedTuple):
    """How a comparison is worded if the new model is proved better."""

    noun: str
    higher_is_better: bool


class Call(NamedTuple):
    """A call as its certificate records it. A claim begins with the same fields."""

    command: str
    inputs: Mapping[str, object]
    budget: Budget


class Claim(NamedTuple):
    command: str
    inputs: Mapping[str, object]
    budget: Budget
    subject: Subject
    #: What is bounded, in full.
    quantity: str
    #: All that is assumed besides `sampling`.
    assumptions: Sequence[str]
    #: What is assumed of how the examples were drawn.
    sampling: str = INDEPENDENT
    limit: Limit | None = None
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
    #: Whether the user made the draws that estimated a Gibbs risk, and so can make more.
    can_draw_more: bool = True
    win: Win | None = None
    #: The code that the budget has paid for, if the model is bounded by its length.
    code: Code | None = None
    #: Leaves out the other methods and the advice, which cost more than the bound.
    brief: bool = False

    def in_units(self, units: Units, most_loss: float | None) -> "Claim":
        """Return the claim as it is shown in these units, with a limit on the loss or without."""
        limit = None if most_loss is None else Limit(most_loss, units)
        return self._replace(units=units, limit=limit)

    def all_assumptions(self) -> list[str]:
        return [self.sampling, *self.assumptions]

    def verdict(self, interval: Interval) -> Verdict | None:
        return self.limit.verdict(interval) if self.limit else None

    def missed_limit(self, interval: Interval) -> float | None:
        """Return the limit, if the bound misses it and advice is wanted."""
        if self.brief or self.limit is None or self.limit.verdict(interval) == "pass":
            return None
        return self.limit.loss
