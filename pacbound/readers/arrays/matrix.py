"""A table of numbers as an array. Every cell must hold one."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacbound.errors import FileError, quoted
from pacbound.readers.cells import Cells
from pacbound.readers.columns import listing, position_of, squeezed
from pacbound.readers.files import limits
from pacbound.readers.table import RowBlock, Table

Matrix = NDArray[np.float64]

_ROW_NAMES = {"", "id", "index", "unnamed0"}
LARGEST = 1e100


def data_columns(table: Table, ignored: Sequence[str], taken: Sequence[int] = ()) -> list[int]:
    """All columns but those taken, those that --ignore names, and those that number the rows."""
    left_out = {*taken, *(position_of(table, name, "--ignore") for name in ignored)}
    positions = [i for i in range(len(table.columns)) if i not in left_out]
    numbering = [i for i in positions if squeezed(table.columns[i]) in _ROW_NAMES]
    if numbering:
        names = listing([table.columns[i] for i in numbering])
        table.notices.append(f"{table.name}: left out {names}, taken to name the rows.")
    if len(numbering) == len(positions):
        raise FileError(f"{table.name} has no column of numbers left to use; check the file")
    return [i for i in positions if i not in numbering]


def read_matrix(
    table: Table,
    positions: Sequence[int],
    within: tuple[float, float] = (-LARGEST, LARGEST),
    label: int | None = None,
    has_blanks: bool = False,
) -> tuple[Matrix, list[str]]:
    """The numbers in some columns, and the classes in the column `label` if there is one.

    With `has_blanks`, an empty cell is NaN. A word such as NA is refused: it may be a lost result.
    """
    if table.array is not None and label is None:
        matrix = np.asarray(table.array[:, positions], np.float64)
        if (is_within(matrix, within) | (has_blanks & np.isnan(matrix))).all():
            return matrix, []
    reader = _Numbers(table, positions, within, has_blanks)
    parts, labels, size = [], [], 0
    for block in table.row_blocks([*positions, *([] if label is None else [label])]):
        if label is not None:
            labels += reader.classes(block, label)
            block = block._replace(columns=block.columns[:-1])
        parts.append(reader.numbers(block))
        size += parts[-1].nbytes
        if size > 4 * limits.MAX_WHOLE_BYTES:
            raise FileError(f"{table.name} holds over 4 GiB of numbers; give fewer")
    if not size:
        raise FileError(f"{table.name} has no rows below its header; give a file with data")
    reader.check_marks()
    if has_blanks:  # An empty row is then one that holds nothing for any column.
        table.doubts[:] = [doubt for doubt in table.doubts if doubt.kind != "empty-rows"]
    table.notices += [doubt.notice() for doubt in table.doubts]
    return np.concatenate(parts), labels


def is_within(values: NDArray[Any], within: tuple[float, float]) -> NDArray[np.bool_]:
    """False for NaN too."""
    return (values >= within[0]) & (values <= within[1])


class _Numbers:
    """Converts blocks: in C while every cell is plain, else a distinct cell at a time."""

    def __init__(
        self, table: Table, positions: Sequence[int], within: tuple[float, float], has_blanks: bool
    ) -> None:
        self._has_blanks = has_blanks
        self._table, self._positions, self._within = table, positions, within
        self._cells = Cells(table.separator)
        self._sure_marks: set[str] = set()
        self._doubts: dict[str, FileError] = {}

    def numbers(self, block: RowBlock) -> Matrix:
        shape = len(block.numbers), len(self._positions)
        cells = list(chain.from_iterable(block.rows))
        try:
            if self._table.separator == ";":
                raise ValueError("a point may group thousands here")
            values = np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            known = {cell: self._number(cell, block, cells) for cell in dict.fromkeys(cells)}
            values = np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))
        good = is_within(values, self._within)
        if self._has_blanks and not good.all():
            good |= np.array([not cell.strip() for cell in cells])
        if not good.all():
            index = int(good.argmin())
            low, high = self._within
            problem = (
                f"is outside {low:g} to {high:g}; mend it, or leave the column out with --ignore"
            )
            if not np.isfinite(values[index]):
                problem = (
                    "is not a finite number; mend the row, or leave the column out with --ignore"
                )
            if self._has_blanks and self._cells.is_missing(cells[index]):
                problem = "may be a lost result; write 1 for one, or leave a training row blank"
            if self._within == (0, 1) and not self._has_blanks and not cells[index].strip():
                problem += "; if the model was trained on that row, see --out-of-bag"
            raise self._error(block, cells, index, problem)
        return values.reshape(shape)

    def classes(self, block: RowBlock, position: int) -> list[str]:
        for index, cell in enumerate(block.columns[-1]):
            if self._cells.is_missing(cell):
                raise FileError(
                    f"{self._table.name}, {block.place(index)}, column "
                    f"{quoted(self._table.columns[position])}: the label is missing; fill it in"
                )
        return list(map(self._cells.key, block.columns[-1]))

    def check_marks(self) -> None:
        """1,234 is a decimal where the file's other numbers, or its semicolons, say so."""
        for mark, error in self._doubts.items():
            others = (self._sure_marks | self._doubts.keys()) - {mark}
            if others or not (mark in self._sure_marks or self._table.separator == ";"):
                raise error

    def _number(self, cell: str, block: RowBlock, cells: list[str]) -> float:
        readings = self._cells.readings(cell)
        mark = "," if "," in cell else "." if "." in cell else None
        if mark and len(readings) == 1:
            self._sure_marks.add(mark)
        elif mark and readings and mark not in self._doubts and readings[1] <= self._within[1]:
            problem = f"may mean {readings[0]} or {readings[1]}; save it without grouping"
            self._doubts[mark] = self._error(block, cells, cells.index(cell), problem)
        return float(readings[0]) if readings else np.nan

    def _error(self, block: RowBlock, cells: list[str], index: int, problem: str) -> FileError:
        row, column = divmod(index, len(self._positions))
        name = quoted(self._table.columns[self._positions[column]])
        where = f"{self._table.name}, {block.place(row)}, column {name}"
        return FileError(f"{where}: {quoted(cells[index].strip())} {problem}")
