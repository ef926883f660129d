"""Decides whether the filters keep a row, and which slice it is in."""

from collections import defaultdict
from collections.abc import Sequence

from pacbound.examples import Reading, Slice
from pacbound.readers.cells import Cells
from pacbound.readers.columns import listing, position_of
from pacbound.readers.table import Row, Table
from pacbound.rows.filters import Filter, parse_filter
from pacbound.rows.grading import BadCell, Grader
from pacbound.rows.labels import LabelGrader, LabelsSeen

MAX_SLICES = 10_000


class Names:
    """How the files spell the values that filters and slices compare. All parts share one."""

    def __init__(self) -> None:
        self.labels = LabelsSeen()
        #: How each group of --macro or --gap was first spelt.
        self.groups: dict[str, str] = {}
        self.groups_of_clusters: dict[str, str] = {}
        self.of_slices: dict[Slice, str] = {}
        #: Some of the values that a filter turned away, for the message if it keeps no row.
        self.rejected: set[str] = set()
        self._spellings: dict[tuple[str, str], set[str]] = defaultdict(set)

    def note(self, column: str, key: str, cell: str) -> None:
        """Versions 3.1 and 3.10 are one number, and the user may not expect that."""
        if len(spellings := self._spellings[column, key]) < 10:
            spellings.add(cell.strip())

    def merged(self) -> list[str]:
        merged = sorted(sorted(texts) for texts in self._spellings.values() if len(texts) > 1)
        return [f"{listing(texts)} were taken as equal." for texts in merged[:5]]


class Selector:
    """Reads the columns at `positions`: those of the filters, then those of the slices."""

    def __init__(
        self, table: Table, reading: Reading, cells: Cells, grader: Grader, names: Names
    ) -> None:
        self.filters = [parse_filter(table, condition) for condition in reading.where]
        self.by = [position_of(table, name, "--by") for name in reading.by]
        self.positions = (*(test.position for test in self.filters), *self.by)
        self._columns, self._reading, self._cells, self._names = (
            table.columns,
            reading,
            cells,
            names,
        )
        self._labels = grader if isinstance(grader, LabelGrader) else None

    def fixed(self) -> list[int]:
        """The columns that have one value within each slice."""
        return [*self.by, *(test.position for test in self.filters if test.sign == "=")]

    def select(self, cells: Row) -> Slice | str:
        """The row's slice; or if it is left out, "filtered", or "blank" for lack of a value."""
        marks = set(map(self._test, self.filters, cells))
        if marks - {"kept"}:
            return "filtered" if "filtered" in marks else "blank"
        return self._slice(cells[len(self.filters) :]) if self.by else ()

    def _key(self, position: int, cell: str) -> str | None:
        """Labels and predictions are compared as they were understood."""
        if self._labels and position in self._labels.positions:
            return self._labels.understood(position, cell)
        return self._cells.key(cell)

    def _test(self, test: Filter, cell: str) -> str:
        labels = self._labels if self._labels and test.position in self._labels.positions else None
        is_missing = self._cells.is_missing(cell)
        if labels and is_missing:
            return "kept"  # It might have matched, so the filter cannot clear it away.
        key = self._cells.key(cell)
        if test.is_ordering:
            passes = not is_missing and test.orders(cell, self._cells)
            if passes is None:
                problem = f"cannot be compared with {test.value}; mend it, or see --na"
                raise BadCell(test.position, cell, problem)
        else:
            key = self._key(test.position, cell) or ""
            is_equal = key == (labels or self._cells).key(test.value)
            passes = is_equal == (test.sign == "=")
            if is_equal and not labels:
                self._names.note(self._columns[test.position], key, cell)
        if not passes and len(self._names.rejected) < 100:
            self._names.rejected.add(key)
        return "kept" if passes else "blank" if is_missing else "filtered"

    def _slice(self, cells: Sequence[str]) -> Slice:
        keys, names = [], []
        for position, cell in zip(self.by, cells, strict=True):
            key = self._key(position, cell)
            if key is None and self._reading.missing == "drop":
                return ()
            is_label = self._labels is not None and position in self._labels.positions
            if not is_label:
                self._names.note(self._columns[position], key or "", cell)
            is_derived = (
                self._labels and self._labels.has_numbers and position == self._labels.positions[1]
            )
            keys.append(key or "")
            names.append(keys[-1] if is_derived or not key else cell.strip())
        known, name = self._names.of_slices, ", ".join(names)
        # The shortest spelling names the slice, whatever the order of the rows.
        known[tuple(keys)] = min(known.get(tuple(keys), name), name, key=lambda n: (len(n), n))
        if len(known) > MAX_SLICES:
            problem = f"makes over {MAX_SLICES:,} slices; group them more coarsely"
            raise BadCell(self.by[-1], cells[-1], problem)
        return tuple(keys)
