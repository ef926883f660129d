"""What in a file may mean that the rows counted are not the examples that were run."""

from typing import Literal, NamedTuple

from pacbound.errors import quoted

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


class Doubt(NamedTuple):
    """A doubt gives a notice and leaves the figures as they are, but a pass must survive it."""

    kind: DoubtKind
    #: What was seen, beginning with the file's name. No full stop.
    cause: str
    #: What the user can do about it, as an instruction in lower case. No full stop.
    fix: str
    #: How many results may be missing besides the rows that were read.
    missing: int = 0
    #: How many of those stand after the last result. In a file with ids they are only padding.
    at_end: int = 0
    #: Whether it is about the rows that `RowBlock.doubted` lists. They may be missing results.
    marks_rows: bool = False
    #: Whether no pass survives it, because nothing shows how far the figures may be off.
    allows_no_pass: bool = False
    #: The column whose values would settle it if they were clusters.
    cluster: str | None = None

    def notice(self) -> str:
        return f"{self.cause}. {self.fix[0].upper()}{self.fix[1:]}."


def repeats_cause(file: str, column: str, count: int, example: str) -> str:
    return (
        f"{file}: {count:,} row(s) repeat the {column} of an earlier row, such as "
        f"{quoted(example)}, and were counted as further examples"
    )


def update(doubts: list[Doubt], doubt: Doubt) -> None:
    """Keeps a file's doubts current while it is read, since the reading may stop at any row."""
    doubts[:] = [*(other for other in doubts if other.kind != doubt.kind), doubt]
