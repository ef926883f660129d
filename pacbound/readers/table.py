"""What every reader of rows returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pacbound.errors import FileError
from pacbound.readers.doubts import Doubt

Row = tuple[str, ...]

BLOCK_ROWS = 512


class RowBlock(NamedTuple):
    """Some consecutive rows, cut down to the columns that were asked for."""

    rows: list[Row]
    #: Where rows[i] stands in its file, such as "line 7". Only needed for a message.
    place: Callable[[int], str]
    #: The indices of the rows that the table's doubt with `marks_rows` is about.
    doubted: Sequence[int] = ()


def block_of_columns(
    columns: Sequence[Sequence[str]], unit: str, numbers: Sequence[int]
) -> RowBlock:
    """The rows across these columns. They stand at these numbers of a unit such as "line"."""
    rows: list[Row] = list(zip(*columns, strict=True)) if columns else [()] * len(numbers)
    return RowBlock(rows, lambda index: f"{unit} {numbers[index]}")


def refuse_table_flag(name: str, chosen: str | None) -> None:
    """For a file that offers no choice of tables."""
    if chosen is not None:
        raise FileError(
            f"{name} holds one table: drop --table, which names a sheet of a workbook "
            "or a list of a plain JSON document"
        )


def no_digest() -> str | None:
    """The `sha256` of data in memory."""
    return None


@dataclass(frozen=True)
class Log:
    """What an evaluation tool's log says about its own rows."""

    tool: str
    #: Columns that hold a score; higher is better.
    scores: tuple[str, ...]
    #: The score to use unasked, where the log leaves no doubt.
    default_score: str | None
    #: Columns that together name one example.
    example: tuple[str, ...]
    #: Columns whose values are different systems or gradings, never to be pooled.
    variants: tuple[str, ...] = ()
    #: Whether an example may stand in several rows, which are then averaged.
    repeats: bool = False
    #: The column that tells those rows apart, where there is one.
    repeat_column: str | None = None
    #: Columns that hold a metric in which lower is better. They are never a score unasked.
    losses: tuple[str, ...] = ()
    #: Those of `scores` that are only assumed to be better when higher.
    unknown_direction: tuple[str, ...] = ()
    #: A column with a digest of the question. Rows whose digests differ are different examples.
    question: str | None = None
    #: The task's name, where the log itself gives one.
    task: str | None = None


@dataclass
class Table:
    """An open file of rows. Cells are text, untrimmed; a null or absent one is empty."""

    name: str
    format: str
    #: Header names, trimmed. They may repeat or be empty.
    columns: Sequence[str]
    #: Streams every row once, as the cells of the columns at these positions.
    row_blocks: Callable[[Sequence[int]], Iterator[RowBlock]]
    #: The digest of the file as stored, once its rows are read. None for data in memory.
    sha256: Callable[[], str | None]
    #: What separates the cells of a delimited file; it says what a comma in a number can mean.
    separator: str | None = None
    log: Log | None = None
    #: What the user should know, such as rows left out. Complete once the rows are read.
    notices: list[str] = field(default_factory=list)
    #: Complete once the rows are read, like the notices. At most one of them marks rows.
    doubts: list[Doubt] = field(default_factory=list)
    #: The same rows as a numeric matrix, where the file is one. It spares a detour through text.
    array: Any = None
    #: The columns that are the arg max of a matrix, each with its number of tied rows.
    reduced: dict[int, int] = field(default_factory=dict)
    #: Set before the rows are read: the columns that only filter, slice, cluster or name rows.
    #: A merged cell holds for all its rows in these, but a result is never copied.
    grouping: set[int] = field(default_factory=set)
    #: How many rows of empty cells were skipped. Like `reduced`, complete once the rows are read.
    empty_rows: Callable[[], int] = int
