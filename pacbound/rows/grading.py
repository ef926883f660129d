"""What every grader does: it turns the result cells of one row into an example."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pacbound.errors import quoted
from pacbound.examples import (
    Counted,
    Example,
)
from pacbound.readers.table import Row

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class BadCell(Exception):
    """The caller adds the file, the line and the column's name."""

    def __init__(self, position: int, cell: str, problem: str) -> None:
        super().__init__(f"{quoted(cell.strip())} {problem}")
        self.position = position


class Grader(ABC):
    """Reads the columns at `positions`, which hold a row's result."""

    positions: tuple[int, ...]
    #: Whether the last of those columns holds numbers that `in_bulk` can take as floats.
    has_numbers = False

    @abstractmethod
    def grade(self, cells: Row) -> tuple[Example, str]:
        """The example, and a mark for the account of rows such as "kept" or "missing"."""

    def note(self, cells: Row) -> None:
        """Sees a row that the filters leave out."""
        return

    def are_usual(self, values: "NDArray[np.floating]") -> "NDArray[np.bool_]":
        """Which values need no closer look than a float gives."""
        raise NotImplementedError

    def in_bulk(self, like: Example, values: "NDArray[np.floating]") -> Iterator[Counted]:
        """The examples that differ from `like` in having these usual values."""
        raise NotImplementedError
