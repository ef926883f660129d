"""What every metric does: it summarises examples as evidence, and bounds a loss from that."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from pacbound.bounds.budget import Budget
from pacbound.errors import FileError, quoted

if TYPE_CHECKING:
    from pacbound.examples.example import Counted, Example
    from pacbound.metrics.advice import Advice

#: A small frozen summary of examples, such as counts or a histogram. It is all that a bound needs.
Evidence = TypeVar("Evidence")


class Observed(NamedTuple):
    """What the sample itself shows."""

    risk: float
    samples: int
    errors: int | None = None
    #: In a comparison, the examples on which the new model did worse, and better.
    worse: int | None = None
    better: int | None = None


class Interval(NamedTuple):
    """Bounds on the true loss. Some theorems give no lower one."""

    method: str
    upper: float
    lower: float | None = None


class Tally(ABC, Generic[Evidence]):
    """Collects the examples of one slice, or of all the rows, in any order."""

    @abstractmethod
    def add(self, example: "Example", count: int) -> None: ...

    @abstractmethod
    def add_losses(self, losses: list[Decimal]) -> None:
        """Many examples at once, of which only the loss is known."""

    @abstractmethod
    def evidence(self) -> Evidence | None:
        """None if there is no example."""

    def notices(self) -> list[str]:
        return []


class Summary(Generic[Evidence]):
    """The evidence of all the rows, and that of each slice."""

    def __init__(
        self, whole: Tally[Evidence], slices: Mapping[str, Tally[Evidence]], name: str
    ) -> None:
        self.whole = _evidence(whole, f"{name}: every result")
        self.slices = {
            key: _evidence(tally, f"{name}: every result of the slice {quoted(key)}")
            for key, tally in slices.items()
        }
        self.notices = whole.notices()


class Metric(ABC, Generic[Evidence]):
    @abstractmethod
    def tally(self) -> Tally[Evidence]: ...

    @abstractmethod
    def observed(self, evidence: Evidence) -> Observed: ...

    @abstractmethod
    def bound(self, evidence: Evidence, budget: Budget) -> Interval: ...

    @abstractmethod
    def other_bounds(self, evidence: Evidence, budget: Budget) -> dict[str, float]:
        """The upper bounds of the other methods that are valid here, for comparison."""

    @abstractmethod
    def advice(self, evidence: Evidence, budget: Budget, limit: float) -> "Advice":
        """What would have passed this limit."""

    def summarise(self, examples: Iterable["Counted"], name: str) -> Summary[Evidence]:
        whole = self.tally()
        slices: dict[str, Tally[Evidence]] = defaultdict(self.tally)
        for counted in examples:
            if isinstance(counted, list):
                whole.add_losses(counted)
                continue
            example, count = counted
            tallies = [whole] if example.slice is None else [whole, slices[example.slice]]
            if not example.dropped:
                for tally in tallies:
                    tally.add(example, count)
        return Summary(whole, slices, name)


def _evidence(tally: Tally[Evidence], results: str) -> Evidence:
    if (evidence := tally.evidence()) is None:
        raise FileError(f"{results} is missing, so --missing drop leaves nothing to bound")
    return evidence
