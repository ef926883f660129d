"""What a command that reads rows must hand back, so that the doubts about them are weighed."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from pacbound.results.record import Record

if TYPE_CHECKING:
    from pacbound.doubts import Effect
    from pacbound.results.account import Account

Result = TypeVar("Result", bound=Record)

#: Says whether what a record proves would still be proved if all these effects came true.
WorstCase = Callable[[Sequence["Effect"]], bool]


def survives_nothing(effects: Sequence["Effect"]) -> bool:
    return False


class Proof(NamedTuple, Generic[Result]):
    """A record whose doubts have not been weighed yet."""

    record: Result
    account: "Account"
    holds_despite: WorstCase = survives_nothing
    #: Is given the finished record, and never one that a doubt stops.
    keep: Callable[[Result], None] | None = None
