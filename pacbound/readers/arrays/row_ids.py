"""Finds the repeated ids of a table that is read whole, as a matrix."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacbound.doubts import Doubt, repeats_cause
from pacbound.readers.cells import Cells
from pacbound.readers.columns import ID_NAMES, positions_named
from pacbound.readers.table import RowBlock, Table


class RepeatedRows(NamedTuple):
    """The repeats in one column of ids."""

    doubt: Doubt
    #: For each row, the index of the first row that has its id.
    firsts: NDArray[np.int64]

    def are_repeats(self) -> NDArray[np.bool_]:
        return np.asarray(self.firsts != np.arange(len(self.firsts)))


class RowIds:
    """Notes a table's ids while its `used` columns are read. A used column is never an id."""

    def __init__(self, table: Table, used: Collection[int]) -> None:
        self._table, self._row_blocks = table, table.row_blocks
        self._ids = [i for i in positions_named(table, ID_NAMES) if i not in used]
        self._hash = positions_named(table, ["dochash"])[:1]
        self._keys: dict[int, list[str]] = {i: [] for i in [*self._ids, *self._hash]}
        if self._ids:
            table.row_blocks = self._noting_ids

    def _noting_ids(self, positions: Sequence[int]) -> Iterator[RowBlock]:
        cells = Cells(self._table.separator)
        wanted = [*positions, *(i for i in self._keys if i not in positions)]
        for block in self._row_blocks(wanted):
            for position, keys in self._keys.items():
                keys += cells.keys(block.columns[wanted.index(position)])
            yield block._replace(columns=block.columns[: len(positions)])

    def finish(self) -> list[RepeatedRows]:
        """Once the rows are read: the repeats, for each of which the table gets a notice."""
        found = []
        for position in self._ids:
            ids, first_rows = self._keys[position], dict[Hashable, int]()
            keys = zip(ids, *(self._keys[i] for i in self._hash), strict=True)
            firsts = [first_rows.setdefault(key, i) if key[0] else i for i, key in enumerate(keys)]
            if again := [row for row, first in enumerate(firsts) if first != row]:
                column = self._table.columns[position]
                cause = repeats_cause(self._table.name, column, len(again), ids[again[0]])
                doubt = Doubt("repeated-ids", cause, "give each example one row")
                self._table.notices.append(doubt.notice())
                found.append(RepeatedRows(doubt, np.array(firsts)))
        return found
