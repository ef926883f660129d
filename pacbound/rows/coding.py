"""Gives each row the code of its kind, so that equal rows are graded once."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Generic, TypeVar

from pacbound.readers.floats import Floats
from pacbound.readers.table import Row, RowBlock
from pacbound.rows.block import Block, Kind
from pacbound.rows.kinds import RowReader
from pacbound.rows.numbers import plain_floats
from pacbound.rows.read_options import ReadOptions

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Key = TypeVar("Key", bound=Hashable)

#: Past so many kinds they are forgotten and worked out afresh, which keeps the memory flat.
KINDS_REMEMBERED = 30_000
#: Past so many kinds, a column of numbers is read as an array.
FEW_KINDS = 2000
#: In a comparison, each pair of kinds is a kind of its own.
FEW_PAIRED_KINDS = 100
#: In place of a code: no such row has come yet, or each must be graded by its own text.
_UNSEEN = -1
_BY_TEXT = -2


class Codes(dict[Key, int], Generic[Key]):
    """The code of each key. Looking up a new one works out its kind, and adds that to `kinds`."""

    def __init__(self, kind_of: Callable[[Key], Kind]) -> None:
        self._kind_of = kind_of
        self.kinds: list[Kind] = []
        #: Each kind that takes values is tallied as a batch, so equal ones are merged.
        self._merged: dict[Kind, int] = {}

    def __missing__(self, key: Key) -> int:
        kind = self._kind_of(key)
        code = self._merged.get(kind) if kind.takes_value else None
        if code is None:
            code = self.add(kind)
        if kind.takes_value:
            self._merged[kind] = code
        self[key] = code
        return code

    def add(self, kind: Kind) -> int:
        """Return a new code for a kind that has no key."""
        self.kinds.append(kind)
        return len(self.kinds) - 1


class Coder:
    """Turns the blocks of one table into blocks of graded rows."""

    def __init__(self, file: str, reader: RowReader, options: ReadOptions) -> None:
        self._file = file
        self._reader = reader
        self._few_kinds = FEW_PAIRED_KINDS if options.is_paired else FEW_KINDS
        is_only_a_result = reader.positions.count(reader.positions[-1]) == 1
        # With --na or --map, a plain number may be a code for something else.
        has_codes = bool(options.na or options.map)
        self._can_use_floats = reader.grader.has_numbers and is_only_a_result and not has_codes
        self._uses_floats = False
        self._forget()

    def block_of(self, rows: RowBlock) -> Block:
        """Grade rows whose columns are those at the reader's `positions`."""
        if self._can_use_floats and len(rows.numbers) > 1:
            is_varied = len(self._codes.kinds) > self._few_kinds
            self._uses_floats |= is_varied or isinstance(rows.columns[-1], Floats)
        if len(self._codes.kinds) > KINDS_REMEMBERED:
            self._forget()
        values = None
        if self._uses_floats:
            codes, values = self._codes_and_values(rows.columns)
        else:
            each_row = zip(*rows.columns, strict=True)
            codes = array("i", list(map(self._codes.__getitem__, each_row)))
        for index in rows.doubted:
            codes[index] = self._codes.add(self._doubted_kind(_row_at(rows.columns, index)))
            if values is not None:
                values[index] = math.nan
        return Block(
            self._file,
            self._codes.kinds,
            codes,
            values,
            self._reader.grader.scale,
            unit=rows.unit,
            numbers=rows.numbers,
        )

    def _forget(self) -> None:
        self._codes: Codes[Row] = Codes(self._reader.kind_of)
        #: Numbers the rows by their cells other than the last.
        self._others: dict[Row, int] = defaultdict(count().__next__)
        #: For those numbers and each class of floats, the code of the kind.
        self._codes_of_classes = array("i")
        #: For each code, whether its kind takes a value.
        self._value_flags = bytearray()

    def _doubted_kind(self, row: Row) -> Kind:
        kind = self._codes.kinds[self._codes[row]]
        if kind.example:
            return kind._replace(example=kind.example._replace(doubted=True))
        return kind if kind.problem else kind._replace(mark="doubted")

    def _codes_and_values(
        self, columns: Sequence[Sequence[str]]
    ) -> tuple["array[int]", "NDArray[np.floating] | None"]:
        """Rows are of one kind if they differ only in their last cell, within one class."""
        import numpy as np

        *others, last = columns
        floats = plain_floats(last, self._reader.cells)
        classes = self._reader.grader.classes_of(floats)
        cases = classes.astype(np.intp)
        if others:
            numbers = map(self._others.__getitem__, zip(*others, strict=True))
            cases += 3 * np.fromiter(numbers, np.intp, len(floats))
        codes = self._codes_of_cases(cases, classes > 0, columns)
        for index in np.flatnonzero((classes == 0) | (codes == _BY_TEXT)).tolist():
            codes[index] = self._codes[_row_at(columns, index)]
        values = None
        if self._reader.grader.keeps_value:
            values = np.where(self._take_values(codes), floats, floats.dtype.type(math.nan))
        return array("i", codes.tobytes()), values

    def _codes_of_cases(
        self,
        cases: "NDArray[np.intp]",
        are_plain: "NDArray[np.bool_]",
        columns: Sequence[Sequence[str]],
    ) -> "NDArray[np.intc]":
        """Return the code of each plain row. The first row of a new case is graded for all."""
        import numpy as np

        known = self._codes_of_classes
        known.extend([_UNSEEN] * (3 * max(len(self._others), 1) - len(known)))
        new_rows = np.flatnonzero(are_plain & (np.frombuffer(known, np.intc)[cases] == _UNSEEN))
        if len(new_rows):
            _, firsts = np.unique(cases[new_rows], return_index=True)
            for index in new_rows[np.sort(firsts)].tolist():
                kind = self._reader.kind_of(_row_at(columns, index))
                takes_value = self._reader.grader.keeps_value and kind.mark == "kept"
                kind = kind._replace(takes_value=takes_value)
                known[cases[index]] = _BY_TEXT if kind.if_kept else self._codes.add(kind)
        return np.frombuffer(known, np.intc)[cases]

    def _take_values(self, codes: "NDArray[np.intc]") -> "NDArray[np.bool_]":
        """Return whether each row's kind takes a value."""
        import numpy as np

        kinds = self._codes.kinds
        flags = self._value_flags
        flags.extend(kind.takes_value for kind in kinds[len(flags) :])
        return np.frombuffer(flags, np.bool_)[codes]


def _row_at(columns: Sequence[Sequence[str]], index: int) -> Row:
    return tuple(column[index] for column in columns)
