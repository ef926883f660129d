"""Records, one object per example -> a table whose columns are their keys."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pacbound.doubts import Doubt, Unknown, update
from pacbound.errors import FileError, quoted
from pacbound.readers.columns import ID_NAMES, folded, squeezed
from pacbound.readers.files.source import Source
from pacbound.readers.objects.values import BadValueError, cell_text, flattened
from pacbound.readers.table import BLOCK_ROWS, Log, RowBlock, Table, no_digest

Fields = Mapping[Any, Any]
Numbered = tuple[int, Fields]


class Origin(NamedTuple):
    """Where records come from."""

    name: str
    format: str
    #: What their numbers count, such as "line".
    unit: str
    source: Source | None = None
    is_live: bool = False


def flat_records(
    origin: Origin,
    values: Iterable[tuple[int, object]],
    reshape: Callable[[Fields], Fields] | None = None,
) -> Iterator[Numbered]:
    """Each value as a flat record. `reshape` first picks a log's columns from it."""
    for number, value in values:
        try:
            if type(value) is not dict and not isinstance(value, Mapping):
                raise BadValueError('is not an object: write each example like {"correct": 1}')
            yield number, flattened(reshape(value) if reshape else value)
        except BadValueError as error:
            raise FileError(f"{origin.name}, {origin.unit} {number} {error}") from None


def keys_of(records: Iterable[Numbered]) -> list[Any]:
    """Every key, in the order of first appearance."""
    return list({key: None for _, record in records for key in record})


def table_of_records(origin: Origin, values: Iterable[object], log: Log | None = None) -> Table:
    """The table of records that are all at hand."""
    records = list(flat_records(origin, enumerate(values, 1)))
    return streamed_table(origin, keys_of(records), records, log)


def streamed_table(
    origin: Origin,
    keys: Sequence[Any],
    records: Iterable[Numbered],
    log: Log | None = None,
    awaited: Sequence[str] = (),
    doubted: Collection[int] = (),
) -> Table:
    """The table of flat records. `awaited` are columns that no record has shown so far.

    `doubted` are the numbers of the records that a doubt marks.
    """
    if not keys:
        raise FileError(f"{origin.name} holds no records: give a file with one for each example")
    columns = [*(cell_text(key).strip() for key in keys), *awaited]

    def row_blocks(positions: Sequence[int]) -> Iterator[RowBlock]:
        spellings = [*keys, *awaited]
        unseen = {position for position in positions if position >= len(keys)}
        remaining = iter(records)
        while chunk := list(islice(remaining, 1 if origin.is_live else BLOCK_ROWS)):
            if origin.is_live:
                doubt_late_ids(table, map(cell_text, chunk[0][1].keys() - spellings))
            if unseen:
                shown = {folded(key): key for key in keys_of(chunk)}
                for position in [p for p in unseen if folded(columns[p]) in shown]:
                    spellings[position] = shown[folded(columns[position])]
                    unseen.remove(position)
            cells = [_column(origin, chunk, spellings[position]) for position in positions]
            numbers = [number for number, _ in chunk]
            marked = [i for i, number in enumerate(numbers) if number in doubted] if doubted else ()
            yield RowBlock(cells, origin.unit, numbers, marked)
        if unseen:
            raise FileError(
                f"{origin.name} has no key {quoted(columns[min(unseen)])}: "
                f"use one of {quoted(', '.join(columns[: len(keys)]), 200)}"
            )

    source = origin.source
    sha256 = source.sha256 if source else no_digest
    table = Table(origin.name, origin.format, columns, row_blocks, sha256, log=log)
    table.is_live = origin.is_live
    if source:
        table.notices, table.doubts = source.notices, source.doubts
    return table


def doubt_late_ids(table: Table, late_keys: Iterable[str]) -> None:
    """Keys that turn up after the columns are settled are not read, so no id among them is."""
    if late := [key for key in late_keys if squeezed(key) in ID_NAMES]:
        cause = f"{table.name}: the first record lacks {min(late)}, so repeats cannot be seen"
        fix = "give every record its id, also one that crashed"
        update(table.doubts, Doubt("hidden-repeats", cause, fix, Unknown()))


def _column(origin: Origin, records: Sequence[Numbered], key: object) -> list[str]:
    cells = []
    for number, record in records:
        try:
            cells.append(cell_text(record.get(key)))
        except BadValueError as error:
            place = f"{origin.name}, {origin.unit} {number}, column {quoted(key)}"
            raise FileError(f"{place} {error}") from None
    return cells
