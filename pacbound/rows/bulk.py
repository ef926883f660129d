"""Takes a column of numbers that seldom repeat as arrays of floats, without a step for each row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, count

import msgspec
import numpy as np
from numpy.typing import NDArray

from pacbound.examples import Counted
from pacbound.readers.floats import Floats
from pacbound.readers.table import Row, RowBlock
from pacbound.rows.part import Graded, Part

_ROWS_HELD = 2**18
_NUMBERS = msgspec.json.Decoder(list[float])


class Bulk:
    """Rows are of one kind if they differ in their number alone. Each kind is graded once."""

    def __init__(self, part: Part) -> None:
        self._part = part
        self._clear()

    @property
    def is_full(self) -> bool:
        return self._size >= _ROWS_HELD or len(self._kinds) > _ROWS_HELD // 8

    def take(self, block: RowBlock) -> Iterable[Row]:
        """Keeps the usual rows of a block, and gives back those that need a closer look."""
        *others, cells = block.columns
        values = cells.array if isinstance(cells, Floats) else self._floats(cells)
        usual = self._part.grader.are_usual(values)
        codes = np.zeros(len(values), np.int32)
        if others:
            codes = np.fromiter(map(self._codes.__getitem__, zip(*others, strict=True)), np.int32)
        # One usual row of each new kind is graded. If it is a missing result, so are the others.
        are_known = len(self._kinds) == max(len(self._codes), 1)
        firsts = ((), ()) if are_known else np.unique(codes[usual], return_index=True)
        for code, index in zip(*firsts, strict=True):
            if code not in self._kinds:
                row = int(np.flatnonzero(usual)[index])
                self._kinds[code] = self._part.grade(tuple(column[row] for column in block.columns))
        self._held.append((codes[usual], values[usual]))
        self._size += len(values)
        if usual.all():
            return ()
        unusual = Floats(values[~usual]) if isinstance(cells, Floats) else compress(cells, ~usual)
        return zip(*(compress(column, ~usual) for column in others), unusual, strict=True)

    def emptied(self) -> Iterator[Counted]:
        if not self._held:
            return
        codes, values = (np.concatenate(arrays) for arrays in zip(*self._held, strict=True))
        order = np.argsort(codes, kind="stable")
        present, starts = np.unique(codes[order], return_index=True)
        for code, run in zip(present, np.split(values[order], starts[1:]), strict=False):
            kind = self._kinds[code]
            self._part.marks[kind.mark] += len(run)
            if kind.example and kind.mark == "missing":
                yield kind.example, len(run)
            elif kind.example:
                yield from self._part.grader.in_bulk(kind.example, run)
        self._clear()

    def _clear(self) -> None:
        self._codes: dict[Row, int] = defaultdict(count().__next__)
        self._kinds: dict[int, Graded] = {}
        self._held: list[tuple[NDArray[np.int32], NDArray[np.floating]]] = []
        self._size = 0

    def _floats(self, cells: Sequence[str]) -> NDArray[np.float64]:
        """NaN for a cell that is not plainly a number."""
        if not self._part.cells.are_plain(cells):
            return np.array(
                [_float(c) if self._part.cells.are_plain([c]) else np.nan for c in cells]
            )
        with suppress(msgspec.DecodeError):  # Most numbers are JSON too, which is read faster.
            if len(values := _NUMBERS.decode(f"[{','.join(cells)}]")) == len(cells):
                return np.fromiter(values, np.float64, len(cells))
        try:
            return np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            return np.fromiter(map(_float, cells), np.float64, len(cells))


def _float(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
