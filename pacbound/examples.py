"""One example, and the settings that say how to read it from a row."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Context, Decimal
from itertools import repeat
from typing import TYPE_CHECKING, Literal, NamedTuple

from pacbound.numerics.rounding import EXACT

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ZERO, ONE = Decimal(0), Decimal(1)
#: Far finer than a float, and coarse enough that sums of losses are exact.
FINE = Context(prec=28, Emin=-300)

Role = Literal["label", "prediction", "score", "loss", "judge", "cluster", "group", "id"]
#: What a metric takes from a row: any result, a class of two or of many, a class with a score, an
#: absolute error, a number without a range, one attempt's success, or a prediction alone.
Grading = Literal[
    "results", "binary", "classes", "ranked", "errors", "values", "attempts", "predictions"
]
#: A row's values in the columns of --by.
Slice = tuple[str, ...]


class Reading(NamedTuple):
    """How the rows of a table become examples."""

    #: The columns that the user named. The others are found by their usual names.
    columns: Mapping[Role, str]
    by: Sequence[str] = ()
    where: Sequence[str] = ()
    range: tuple[Decimal, Decimal] | None = None
    threshold: Decimal | None = None
    ignore_case: bool = False
    missing: Literal["worst", "drop", "error"] = "worst"
    na: Sequence[str] | None = None
    #: The list of a JSON document, or the sheet of a workbook.
    table: str | None = None
    expect: int | None = None
    grading: Grading = "results"
    positive: str | None = None
    #: Whether the metric is linear in the results, so that repeats of an example may be averaged.
    can_average: bool = True
    #: Whether the examples were drawn from a fixed set, so that none may come twice.
    is_fixed_set: bool = False
    #: The group of every example, where the groups are whole files.
    group: str | None = None
    #: Where one file holds several models: their columns, or the column of their names.
    model_columns: Sequence[str] = ()
    #: Whether the reading may stop at any row, and the rows may still be being written.
    is_live: bool = False


class Example(NamedTuple):
    """What one row says. Where its result is missing, the loss lies between `best` and `worst`."""

    worst: Decimal
    best: Decimal
    label: str | None = None
    prediction: str | None = None
    #: The score or loss in the column's own units.
    value: Decimal | None = None
    slice: Slice = ()
    cluster: str | None = None
    group: str | None = None
    #: The worst and best loss that this one is set against. In a comparison the loss is a
    #: difference, and this is the baseline's own. Beside a trusted grade it is the judge's.
    baseline: tuple[Decimal, Decimal] | None = None
    #: Whether --missing drop leaves it out. Its slice must still have other examples.
    dropped: bool = False
    #: Whether its reader doubts that it is a result at all.
    doubted: bool = False

    def as_missing(self) -> "Example":
        return Example(ONE, ZERO, slice=self.slice, cluster=self.cluster, group=self.group)


MISSING = Example(ONE, ZERO)


class Scale(NamedTuple):
    """Turns a column's values into losses: `best` gives 0, and `worst` 1."""

    best: Decimal
    worst: Decimal

    def losses(self, values: Iterable[Decimal]) -> list[Decimal]:
        distances = map(EXACT.subtract, values, repeat(self.best))
        span = repeat(EXACT.subtract(self.worst, self.best))
        return list(map(FINE.abs, map(FINE.divide, distances, span)))


class Run(NamedTuple):
    """Many examples that differ from `like` in their value alone. None of them is missing."""

    like: Example
    values: "NDArray[np.floating]"
    scale: Scale | None


#: An example with how often it occurs, or a run of them.
Counted = tuple[Example, int] | Run


def averaged(repeats: Sequence[tuple[Example, int]]) -> Example:
    """One example for the repeats of a question: the worst of them, with their mean loss."""
    kept = [(example, count) for example, count in repeats if not example.dropped]
    if len(repeats) == 1 or not kept:
        return repeats[0][0]
    worst = best = value = ZERO
    for example, count in kept:
        worst, best = EXACT.fma(example.worst, count, worst), EXACT.fma(example.best, count, best)
        value = EXACT.fma(example.value or ZERO, count, value)
    total = sum(count for _, count in kept)
    worst, best = FINE.divide(worst, total), FINE.divide(best, total)
    like = max((example for example, _ in kept), key=lambda example: example.worst)
    mean = None if any(one.value is None for one, _ in kept) else FINE.divide(value, total)
    doubted = any(one.doubted for one, _ in kept)
    return like._replace(worst=worst, best=best, value=mean, doubted=doubted)


def agreed(repeats: Sequence[tuple[Example, int]]) -> Example:
    """One example for repeats that cannot be averaged. Where they differ, its result is unknown."""
    kept = {example for example, _ in repeats if not example.dropped} or {repeats[0][0]}
    labels, one = {example.label for example in kept}, next(iter(kept))
    label = one.label if len(labels) == 1 else None
    return one if len(kept) == 1 else one.as_missing()._replace(label=label)
