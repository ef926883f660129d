"""The settings that say how the rows of a table become examples."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from pacbound.examples import Grading

Role = Literal["label", "prediction", "score", "loss", "judge", "cluster", "group", "id"]

#: These doubts stand for examples that got no answer, which --missing drop leaves out anyway.
_UNANSWERED = ("empty-rows", "filtered-rows")


class ReadOptions(NamedTuple):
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
    positive: str | None = None
    trust: Sequence[str] = ()

    # The check sets those below, by its metric.
    grading: Grading = "results"
    #: Whether the metric is linear in the results, so that repeats of an example may be averaged.
    can_average: bool = True
    #: The group of every example, where the groups are whole files.
    group: str | None = None
    #: Where one file holds several models: their columns, or the column of their names.
    model_columns: Sequence[str] = ()
    #: Whether the reading may stop at any row, and the rows may still be being written.
    is_live: bool = False
    #: Whether another model's results are subtracted from these.
    is_paired: bool = False

    def settled_doubts(self) -> list[str]:
        """Return the kinds of doubt that these options answer."""
        return [*self.trust, *(_UNANSWERED if self.missing == "drop" else ())]
