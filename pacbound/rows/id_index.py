"""Finds the row that has an id, and gives each row out once."""

from array import array
from collections.abc import Hashable, Sequence
from itertools import count, repeat
from typing import Protocol

#: For up to so many ids, numpy would not repay the time that it takes to import.
FEW_IDS = 100_000

#: The keys of one block. If all are whole numbers, they are an array.
Keys = Sequence[Hashable]


class IdIndex(Protocol):
    #: Whether a key is empty or comes twice.
    is_faulty: bool

    def take(self, keys: Keys) -> Sequence[int]:
        """Return the row of each key, or -1 if there is none or it was taken before."""

    def untaken(self) -> list[Hashable]: ...


def index_of(blocks: Sequence[Keys]) -> IdIndex:
    """Return the index of some blocks' keys. Rows are numbered across the blocks, from 0."""
    if sum(map(len, blocks)) > FEW_IDS and all(isinstance(keys, array) for keys in blocks):
        return _SortedNumbers(blocks)
    return _AnyKeys(blocks)


class _AnyKeys:
    def __init__(self, blocks: Sequence[Keys]) -> None:
        self._rows: dict[Hashable, int] = {}
        size = 0
        for keys in blocks:
            self._rows.update(zip(keys, count(size)))
            size += len(keys)
        self.is_faulty = len(self._rows) < size or "" in self._rows

    def take(self, keys: Keys) -> Sequence[int]:
        return list(map(self._rows.pop, keys, repeat(-1)))

    def untaken(self) -> list[Hashable]:
        return list(self._rows)


class _SortedNumbers:
    """Several times faster than a dict of the same numbers, and a fifth of its size."""

    def __init__(self, blocks: Sequence[Keys]) -> None:
        import numpy as np

        numbers = np.concatenate([np.asarray(keys, np.int64) for keys in blocks])
        #: The row of each of the sorted numbers, or -1 once it is taken.
        self._rows = np.argsort(numbers)
        self._numbers = numbers[self._rows]
        self.is_faulty = bool((self._numbers[1:] == self._numbers[:-1]).any())

    def take(self, keys: Keys) -> Sequence[int]:
        import numpy as np

        if not isinstance(keys, array):
            keys = [key if isinstance(key, int) else -1 for key in keys]
        # Only the first of two equal keys gets the row.
        wanted, firsts = np.unique(np.asarray(keys, np.int64), return_index=True)
        places = np.searchsorted(self._numbers, wanted).clip(max=len(self._numbers) - 1)
        are_known = self._numbers[places] == wanted
        rows = np.full(len(keys), -1, np.int64)
        rows[firsts[are_known]] = self._rows[places[are_known]]
        self._rows[places[are_known]] = -1
        return array("q", rows.tobytes())

    def untaken(self) -> list[Hashable]:
        numbers: list[Hashable] = self._numbers[self._rows >= 0].tolist()
        return numbers
