"""Finds another model's row for each example, and refuses files that are not of the same ones."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence

from pacbound.doubts import Doubt, Unknown
from pacbound.errors import FileError, quoted
from pacbound.messages import Message, Setting, Text
from pacbound.readers.columns import squeezed
from pacbound.rows.block import Block, Kind, joined
from pacbound.rows.id_index import index_of
from pacbound.rows.pairing_keys import (
    KeyedRows,
    check_same_tasks,
    name_of,
    order_column,
    quick_keys,
    refuse_repeated_ids,
)
from pacbound.rows.result_files import ResultFiles

_SAME = "run both models on the same examples"


class Pairing(ABC):
    """Pairs the rows of a first model, a block at a time, with those of another."""

    def __init__(self, first: ResultFiles, other: ResultFiles, blocks: Iterator[Block]) -> None:
        """`blocks` are the other model's, with their pairing keys."""
        self._first = first
        self._other = other
        self._blocks = blocks
        self._both = f"{first.name} and {other.name}"
        self._rows_paired = 0
        self.doubts: list[Doubt] = []
        # The pairs of codes that were seen to agree, and the two lists of kinds that they are of.
        self._agreeing: set[tuple[int, int]] = set()
        self._kinds: tuple[Sequence[Kind], Sequence[Kind]] = (), ()

    def partners(self, block: Block) -> Block | None:
        """Return the other model's rows of the same examples, or None if `finish` will refuse."""
        partners = self._find(block)
        if partners is not None:
            self._check_agreement(block, partners)
            self._rows_paired += block.size
        return partners

    @abstractmethod
    def finish(self) -> None:
        """Refuse rows of either model that have no partner."""

    @abstractmethod
    def _find(self, block: Block) -> Block | None: ...

    @abstractmethod
    def _place_and_fix(self, block: Block, row: int) -> tuple[str, Text]: ...

    def _check_agreement(self, ours: Block, theirs: Block) -> None:
        """Refuse two rows that show that they are not of the same example."""
        if ours.kinds is not self._kinds[0] or theirs.kinds is not self._kinds[1]:
            self._kinds = ours.kinds, theirs.kinds
            self._agreeing = set()
        pairs = set(zip(ours.codes, theirs.codes, strict=True)) - self._agreeing
        self._agreeing |= pairs
        has_clusters = "cluster" in self._first.options.columns
        if (not has_clusters or ours.clusters == theirs.clusters) and not any(
            _difference(ours.kinds[our], theirs.kinds[their]) for our, their in pairs
        ):
            return
        for row, (our, their) in enumerate(zip(ours.codes, theirs.codes, strict=True)):
            clusters = None
            if has_clusters and ours.clusters and theirs.clusters:
                clusters = ours.clusters[row], theirs.clusters[row]
            if found := _difference(ours.kinds[our], theirs.kinds[their], clusters):
                place, fix = self._place_and_fix(ours, row)
                what, values = found
                raise FileError(f"{self._both} differ in ", what, f" {place}{values}; ", fix)


class PairingById(Pairing):
    """Holds all of the other model's rows."""

    def __init__(
        self, first: ResultFiles, other: ResultFiles, blocks: Iterator[Block], has_questions: bool
    ) -> None:
        super().__init__(first, other, blocks)
        self._has_questions = has_questions
        self._read: list[KeyedRows] = []
        self._unmatched: list[KeyedRows] = []
        held = []
        for block in blocks:
            self._read.append(_keyed_rows(block))
            held.append(block._replace(pairing_keys=None, numbers=()))
        self._rows = joined(held)
        self._index = index_of([rows.keys for rows in self._read])
        if self._index.is_faulty:
            refuse_repeated_ids(self._read)

    def finish(self) -> None:
        untaken = self._index.untaken()
        if not self._unmatched and not untaken:
            return
        # An id that the other model has is unmatched only if an earlier row took its partner.
        refuse_repeated_ids([*self._read, *self._unmatched])
        check_same_tasks(self._first, self._other)
        ours = [name_of(key) for rows in self._unmatched for key in rows.keys]
        theirs = list(map(name_of, untaken))
        if shared := set(ours) & set(theirs):
            what = "question" if self._has_questions else "slice"
            raise FileError(
                f"{self._both} differ in the {what} of id {quoted(min(shared))}; {_SAME}"
            )
        has, lacks = (self._first, self._other) if ours else (self._other, self._first)
        raise FileError(
            f"{lacks.name} lacks {len(ours or theirs):,} of the ids in {has.name}, such as "
            f"{quoted(min(ours or theirs))}; {_SAME}"
        )

    def _find(self, block: Block) -> Block | None:
        rows = self._index.take(_keyed_rows(block).keys)
        if -1 in rows:
            alone = block.take([index for index, row in enumerate(rows) if row < 0])
            self._unmatched.append(_keyed_rows(alone))
        return None if self._unmatched else self._rows.take(rows)

    def _place_and_fix(self, block: Block, row: int) -> tuple[str, Text]:
        return f"id {quoted(name_of((block.pairing_keys or ())[row]))}", _SAME


class PairingByPosition(Pairing):
    """Reads the other model's rows in step with the first's."""

    def __init__(self, first: ResultFiles, other: ResultFiles, blocks: Iterator[Block]) -> None:
        super().__init__(first, other, blocks)
        #: The other model's block that is being used up, and how many of its rows are.
        self._current: Block | None = None
        self._used = 0
        files = first.first_file(), other.first_file()
        names = [file.table.columns[position] for file in files for position in order_column(file)]
        #: A column of ids is not used unasked, but it can show that the orders differ.
        self._order_column = names[0] if len(set(map(squeezed, names))) == 1 else None

    def finish(self) -> None:
        if self._next_rows(1):
            raise self._ends_early(self._first, self._rows_paired)

    def _find(self, block: Block) -> Block:
        parts = []
        done = 0
        while done < block.size:
            part = self._next_rows(block.size - done)
            if part is None:
                raise self._ends_early(self._other, self._rows_paired + done)
            if block.pairing_keys and part.pairing_keys:
                own_keys = block.pairing_keys[done : done + part.size]
                self._check_order(own_keys, part.pairing_keys, self._rows_paired + done)
            parts.append(part)
            done += part.size
        return joined(parts)

    def _next_rows(self, most: int) -> Block | None:
        if self._current is None or self._used == self._current.size:
            self._current = next(self._blocks, None)
            self._used = 0
        if self._current is None:
            return None
        start = self._used
        self._used = min(start + most, self._current.size)
        return self._current.take(range(start, self._used))

    def _check_order(self, ours: Sequence[Hashable], theirs: Sequence[Hashable], done: int) -> None:
        column = self._order_column
        if column is None or ours == theirs:
            return
        differ = [our != their for our, their in zip(ours, theirs, strict=True)]
        if not any(differ):
            return
        cause = f"{self._both} differ in {column} at row {done + differ.index(True) + 1:,}"
        fix = Message("add ", Setting("id", column))
        if squeezed(column) == "id":
            raise FileError(f"{cause}; ", fix)
        # Another kind of id may be one that each run gives out anew.
        self.doubts.append(Doubt("row-order", cause, fix, Unknown()))
        self._order_column = None

    def _ends_early(self, short: ResultFiles, rows: int) -> FileError:
        return FileError(
            f"{short.name} ends after {rows:,} rows, before the other file does; {_SAME}"
        )

    def _place_and_fix(self, block: Block, row: int) -> tuple[str, Text]:
        fix = Message("pair them with ", Setting("id"), f", or {_SAME}")
        return f"row {self._rows_paired + row + 1:,}", fix


def _keyed_rows(block: Block) -> KeyedRows:
    return KeyedRows(block.file, quick_keys(block.pairing_keys or ()), block.unit, block.numbers)


def _difference(
    ours: Kind, theirs: Kind, clusters: tuple[str, str] | None = None
) -> tuple[Text, str] | None:
    """Return in what two rows differ that one example cannot, and their two values of it."""
    our, their = ours.example, theirs.example
    if our is None or their is None:
        return None if our is their else (Message("whether ", Setting("where"), " keeps"), "")
    parts: dict[str, tuple[str | None, str | None]] = {"label": (our.label, their.label)}
    if our.weight is not None and their.weight is not None and our.weight != their.weight:
        parts["denominator"] = str(our.weight), str(their.weight)
    if our.slice and their.slice:
        parts["slice"] = ", ".join(our.slice), ", ".join(their.slice)
    if clusters:
        parts["cluster"] = clusters
    for name, (first, second) in parts.items():
        if first != second and None not in (first, second):
            return f"the {name} of", f" ({quoted(first)} and {quoted(second)})"
    return None
