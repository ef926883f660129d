"""What every metric does: it tallies examples as evidence, and bounds a loss from that."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from pacbound.bounds.budget import Budget
from pacbound.errors import FileError

if TYPE_CHECKING:
    from pacbound.examples import Example, Grading, Run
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
    groups: "Mapping[str, Observed] | None" = None


class Interval(NamedTuple):
    """Bounds on the true loss. Some theorems give no lower one."""

    method: str
    upper: float
    lower: float | None = None
    #: The budget of each part, where the metric split its own further.
    budget: Budget | None = None


class LackingError(FileError):
    """The examples lack what a metric needs. Whoever catches it says where."""

    def __init__(self, what: str, fix: str = "") -> None:
        super().__init__(
            f"the rows have {what}; {fix or 'check the labels and --positive, or add such rows'}"
        )
        self.what, self.fix = what, fix


class Tally(ABC, Generic[Evidence]):
    """Collects the examples of one slice, or of all the rows, in any order."""

    @abstractmethod
    def add(self, example: "Example", count: int) -> None:
        """A negative count takes examples away again."""

    def add_run(self, run: "Run") -> None:
        """Needed only by a metric that is given numbers."""
        raise NotImplementedError

    def see_dropped(self, example: "Example") -> None:
        """A class or group must not vanish because --missing drop leaves out all of its rows."""
        return

    @abstractmethod
    def evidence(self) -> Evidence | None:
        """None if there is no example. More may be added afterwards."""

    def notices(self) -> list[str]:
        return []


class Metric(ABC, Generic[Evidence]):
    """Every metric is bounded as a loss, in which lower is better."""

    #: Its name in a sentence. Where that is empty, the column decides the name and the direction.
    noun = ""
    higher_is_better = False
    #: What its number of samples counts.
    rows = "examples"
    grading: "Grading" = "results"
    #: Whether it is a mean over rows that the model does not choose, so that repeats average.
    can_average = False

    @abstractmethod
    def tally(self) -> Tally[Evidence]: ...

    @abstractmethod
    def observed(self, evidence: Evidence) -> Observed: ...

    @abstractmethod
    def bound(self, evidence: Evidence, budget: Budget) -> Interval: ...

    @abstractmethod
    def advice(self, evidence: Evidence, budget: Budget, limit: float) -> "Advice":
        """What would have passed this limit."""

    def other_bounds(self, evidence: Evidence, budget: Budget) -> dict[str, float]:
        """The upper bounds of the other methods that are valid here, for comparison."""
        return {}

    def notices(self, evidence: Evidence, budget: Budget) -> list[str]:
        return []

    def scope(self, evidence: Evidence | None) -> str:
        """Which classes or groups the claim covers. Without evidence it gives no number."""
        return ""

    @staticmethod
    def seen(count: int | None, things: str) -> str:
        return f"the {count:,} {things} that were seen" if count else f"the {things} that were seen"
