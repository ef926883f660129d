"""What in a file may mean that the rows counted are not the examples that were run."""

from typing import Literal, NamedTuple

from pacbound.errors import quoted
from pacbound.messages import Text

#: The words that --trust takes.
DoubtKind = Literal[
    "empty-rows",
    "skipped-lines",
    "joined-lines",
    "filtered-rows",
    "unlisted-tests",
    "formulas",
    "ungraded",
    "repeated-ids",
    "hidden-repeats",
    "shared-ids",
    "unequal-attempts",
    "stray-labels",
    "unjudged-rows",
    "unused-labels",
    "row-order",
]


class RowsMissing(NamedTuple):
    """So many results may be missing, besides the rows that were read."""

    rows: int
    #: How many of those stand after the last result. In a file with ids they are only padding.
    at_end: int = 0


class RowsMarked(NamedTuple):
    """The rows that `RowBlock.doubted` lists may be missing results."""

    #: How many more such rows there may be, which were skipped or filtered out.
    unseen: int = 0


class Unknown(NamedTuple):
    """Nothing shows how far the figures may be off, so no pass survives."""


#: What a doubt does to the rows if it turns out for the worst.
Effect = RowsMissing | RowsMarked | Unknown


class Doubt(NamedTuple):
    """A doubt gives a notice and leaves the figures as they are, but a pass must survive it."""

    kind: DoubtKind
    #: What was seen, beginning with the file's name. No full stop.
    cause: Text
    #: What the user can do about it, as an instruction in lower case. No full stop.
    fix: Text
    effect: Effect = RowsMissing(0)
    #: The column whose values would settle it if they were clusters.
    cluster: str | None = None

    @property
    def missing(self) -> int:
        if isinstance(self.effect, RowsMarked):
            return self.effect.unseen
        return self.effect.rows if isinstance(self.effect, RowsMissing) else 0

    @property
    def marks_rows(self) -> bool:
        return isinstance(self.effect, RowsMarked)

    @property
    def allows_no_pass(self) -> bool:
        return isinstance(self.effect, Unknown)

    def notice(self) -> str:
        fix = str(self.fix)
        return f"{self.cause}. {fix[0].upper()}{fix[1:]}."


def repeats_cause(file: str, column: str, count: int, example: str) -> str:
    return (
        f"{file}: {count:,} row(s) repeat the {column} of an earlier row, such as "
        f"{quoted(example)}, and were counted as further examples"
    )


def update(doubts: list[Doubt], doubt: Doubt) -> None:
    """Keeps a file's doubts current while it is read, since the reading may stop at any row."""
    doubts[:] = [*(other for other in doubts if other.kind != doubt.kind), doubt]
