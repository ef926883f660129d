"""JSON Lines on disk, for a reading that may stop at any row. See `Table.is_live`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from pacbound.errors import FileError
from pacbound.readers.bad_lines import BadLines
from pacbound.readers.objects.rows import Origin, RecordCells, flat_records
from pacbound.readers.objects.values import line_values
from pacbound.readers.table import RowBlock

if TYPE_CHECKING:
    from pacbound.readers.tables.json_columns import ColumnDecoder


def live_row_blocks(
    origin: Origin,
    blocks: Iterable[str],
    cells: RecordCells,
    decoder: "ColumnDecoder | None",
    positions: Sequence[int],
    bad_lines: BadLines,
) -> Iterator[RowBlock]:
    """Yield a block of plain lines whole, and any other a row at a time. Refuse a bad line.

    The decoder, if there is one, is for all the table's keys.
    """
    done = 0
    for block in blocks:
        count = block.count("\n")
        if decoder and (columns := decoder.columns(block, count)):
            chosen = [columns[position] for position in positions]
            yield RowBlock(chosen, origin.unit, range(done + 1, done + count + 1))
        elif rows := _plain_rows(origin, block, done, cells):
            yield rows
        else:
            yield from _single_rows(origin, block, done, cells, bad_lines)
        done += count
    cells.require_awaited_keys()


def _plain_rows(origin: Origin, block: str, done: int, cells: RecordCells) -> RowBlock | None:
    """Return the rows of a block, or None if it has none or any of them needs a closer look."""
    try:
        records = list(flat_records(origin, line_values([block], origin.name, done)))
        return cells.block(records) if records and cells.are_plain(records) else None
    except FileError:
        return None


def _single_rows(
    origin: Origin, block: str, done: int, cells: RecordCells, bad_lines: BadLines
) -> Iterator[RowBlock]:
    for before, line in enumerate(block.split("\n"), done):
        try:
            records = flat_records(origin, line_values([line], origin.name, before))
            rows = list(map(cells.live_block, records))
        except FileError as error:
            bad_lines.add(error)
        else:
            yield from rows
