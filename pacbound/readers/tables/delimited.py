"""CSV and TSV, as pandas, R and Excel save them."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain

from pacbound.errors import FileError
from pacbound.readers.columns import folded
from pacbound.readers.files import limits
from pacbound.readers.files.live_text import live_blocks
from pacbound.readers.files.source import Source
from pacbound.readers.files.text import text_blocks
from pacbound.readers.table import LIVE_SEARCH_ROWS, RowBlock, Table
from pacbound.readers.tables.body import Body
from pacbound.readers.tables.delimited_rows import RowSplitter, quoting_error
from pacbound.readers.tables.header import (
    SAMPLE_ROWS,
    first_text,
    header_doubts,
    header_notices,
    is_comment,
)
from pacbound.readers.tables.layout import Layout, csv_reader, find_layout

# Cells may hold line breaks, so this many lines are seldom more than are needed.
_SAMPLE_LINES = 10 * SAMPLE_ROWS


def read_delimited(source: Source, wanted: Sequence[str]) -> Table:
    """Return the table below the header, whose rows are streamed. Refuse a file without one."""
    name = source.name
    notices = source.notices
    csv.field_size_limit(limits.MAX_CELL_CHARACTERS)
    blocks = live_blocks(source) if source.is_live else text_blocks(source.chunks(), name, notices)
    is_waited_for = source.is_live and source.is_pipe
    start = _up_to_first_row(blocks, wanted) if is_waited_for else _first_lines(blocks)
    try:
        layout = find_layout(start, wanted)
    except csv.Error as error:
        raise quoting_error(f"{name}, near its start,", error) from None
    if layout.header is None:
        raise FileError(f"{name} is empty, or begins with only empty rows: give a header and rows")
    header_line = layout.lines[layout.header]
    body_line = layout.lines[layout.header + 1]
    if start.count("\n") < body_line - 1:  # The file ends within the header's line.
        start += "\n"
    *top, rest = start.split("\n", body_line - 1)
    _check_quotes(top[header_line - 1 :], layout.separator, f"{name}, line {header_line}")
    notices += header_notices(layout.rows, layout.header, wanted, name, f"line {header_line}")
    source.doubts += header_doubts(layout.rows, layout.header, name, f"line {header_line}")
    if layout.row_names:
        notices.append(f"{name}: the first cell of each row has no header; it was read as a name.")
    header = _header_cells(layout, layout.header)
    sample = layout.rows[layout.header + 1 :]
    body = Body(name, "line", header, sample, notices, source.doubts, source.bad_lines)

    def row_blocks(positions: Sequence[int]) -> Iterator[RowBlock]:
        splitter = RowSplitter
        if source.is_live:
            from pacbound.readers.tables.live_delimited import LiveRowSplitter

            splitter = LiveRowSplitter
            source.read_ahead()
        sampled = io.StringIO(rest) if source.is_live and not source.reads_ahead else [rest]
        rows = splitter(source, layout.separator, header, body, body_line)
        yield from rows.row_blocks(chain(sampled, blocks), positions)
        body.finish()

    columns = [cell.strip() for cell in header]
    columns[0] = columns[0].removeprefix("# ")  # numpy.savetxt writes its header as a comment.
    kind = "tsv" if layout.separator == "\t" else "csv"
    table = Table(name, kind, columns, row_blocks, source.sha256, layout.separator, notices=notices)
    table.doubts = source.doubts
    table.empty_rows = lambda: body.skipped
    table.is_live = source.is_live
    return table


def _first_lines(blocks: Iterator[str]) -> str:
    """Return enough of the text to learn its layout from."""
    taken = []
    lines = 0
    size = 0
    for block in blocks:
        taken.append(block)
        lines += block.count("\n")
        size += len(block)
        if lines >= _SAMPLE_LINES or (size >= limits.MIB and lines >= 10):
            break
    return "".join(taken)


def _up_to_first_row(lines: Iterator[str], wanted: Sequence[str]) -> str:
    """Return the header and first row of a pipe, since more may not be waited for."""
    taken: list[str] = []
    filled = 0
    for line in lines:
        has_names = all(folded(name) in "".join(taken).casefold() for name in wanted)
        taken.append(line)
        filled += bool(line.strip()) and not is_comment([line])
        if (has_names and filled >= 2) or filled > LIVE_SEARCH_ROWS or len(taken) >= _SAMPLE_LINES:
            break
    return "".join(taken)


def _header_cells(layout: Layout, index: int) -> list[str]:
    """Return the header, with one cell for each that a row has."""
    header = layout.rows[index]
    if layout.row_names:
        return ["", *header]
    # Some programs end the header with a separator and not the rows, or the reverse.
    rows = [row for row in layout.rows[index + 1 :] if first_text(row)]
    if rows and all(len(row) == len(header) + 1 and not row[-1].strip() for row in rows):
        return [*header, ""]
    if rows and not header[-1].strip() and all(len(row) == len(header) - 1 for row in rows):
        return header[:-1]
    return header


def _check_quotes(header_lines: list[str], separator: str, place: str) -> None:
    """Refuse a header with an open quote, which could swallow rows."""
    try:
        list(csv_reader(header_lines, separator, strict=True))
    except csv.Error as error:
        raise quoting_error(place, error) from None
