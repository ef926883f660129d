"""One example, and the settings that say how to read it from a row."""

from collections.abc import Mapping, Sequence
from decimal import Context, Decimal
from typing import Literal, NamedTuple

ZERO, ONE = Decimal(0), Decimal(1)
#: Far finer than a float, and coarse enough that sums of losses are exact.
FINE = Context(prec=28, Emin=-300)

Role = Literal["label", "prediction", "score", "loss", "by", "cluster", "id"]
Missing = Literal["worst", "drop", "error"]


class Reading(NamedTuple):
    """How the rows of a table become examples."""

    #: The columns that the user named. The others are found by their usual names.
    columns: Mapping[Role, str]
    range: tuple[Decimal, Decimal] | None = None
    threshold: Decimal | None = None
    ignore_case: bool = False
    where: Sequence[str] = ()
    missing: Missing = "worst"
    na: Sequence[str] | None = None


class Example(NamedTuple):
    """What one row says. Where its result is missing, the loss lies between `best` and `worst`."""

    worst: Decimal
    best: Decimal
    slice: str | None = None
    cluster: str | None = None
    label: str | None = None
    prediction: str | None = None
    #: The score or loss in the column's own units.
    value: Decimal | None = None
    #: Whether --missing drop leaves it out. Its slice must still have other examples.
    dropped: bool = False


#: An example with how often it occurs; or the known losses of rows in no slice or cluster.
Counted = tuple[Example, int] | list[Decimal]
