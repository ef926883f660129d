"""What every metric does: it tallies examples as evidence, and bounds a loss from that."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from pacbound.bounds.budget import Budget

if TYPE_CHECKING:
    from pacbound.examples.example import Example, Run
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
    def add(self, example: "Example", count: int) -> None:
        """A negative count takes examples away again."""

    @abstractmethod
    def add_run(self, run: "Run") -> None: ...

    @abstractmethod
    def evidence(self) -> Evidence | None:
        """None if there is no example. More may be added afterwards."""

    def notices(self) -> list[str]:
        return []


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
