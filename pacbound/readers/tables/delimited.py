"""CSV and TSV, as pandas, R and Excel save them."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice

from pacbound.doubts import Doubt, RowsMissing, update
from pacbound.errors import FileError
from pacbound.readers.columns import folded
from pacbound.readers.files import limits
from pacbound.readers.files.source import Source
from pacbound.readers.files.text import finished_lines, text_blocks
from pacbound.readers.table import BLOCK_ROWS, LIVE_SEARCH_ROWS, RowBlock, Table
from pacbound.readers.tables.body import Body
from pacbound.readers.tables.header import (
    SAMPLE_ROWS,
    RowCells,
    first_text,
    header_doubts,
    header_notices,
    is_comment,
)
from pacbound.readers.tables.layout import Layout, csv_reader, find_layout

# Cells may hold line breaks, so this many lines are seldom more than are needed.
_SAMPLE_LINES = 10 * SAMPLE_ROWS


def read_delimited(source: Source, wanted: Sequence[str]) -> Table:
    """Stream the rows below the header."""
    name, notices = source.name, source.notices
    csv.field_size_limit(limits.MAX_CELL_CHARACTERS)
    blocks = (finished_lines if source.is_live else text_blocks)(source.chunks(), name, notices)
    is_waited_for = source.is_live and source.is_pipe
    start = _up_to_first_row(blocks, wanted) if is_waited_for else _first_lines(blocks)
    try:
        layout = find_layout(start, wanted)
    except csv.Error as error:
        raise _quoting_error(f"{name}, near its start,", error) from None
    if layout.header is None:
        raise FileError(f"{name} is empty, or begins with only empty rows: give a header and rows")
    header_line, line = layout.lines[layout.header : layout.header + 2]
    *top, rest = (start + "\n" * (start.count("\n") < line - 1)).split("\n", line - 1)
    rows = _Rows(source, layout.separator, header_line)
    rows.check_quotes(top[header_line - 1 :])
    notices += header_notices(layout.rows, layout.header, wanted, name, f"line {header_line}")
    source.doubts += header_doubts(layout.rows, layout.header, name, f"line {header_line}")
    if layout.row_names:
        notices.append(f"{name}: the first cell of each row has no header; it was read as a name.")
    header = _header_cells(layout, layout.header)
    body = Body(name, "line", header, layout.rows[layout.header + 1 :], notices, source.doubts)

    def row_blocks(positions: Sequence[int]) -> Iterator[RowBlock]:
        sampled = io.StringIO(rest) if source.is_live else [rest]
        yield from rows.row_blocks(chain(sampled, blocks), header, body, positions)
        body.finish()

    columns = [cell.strip() for cell in header]
    columns[0] = columns[0].removeprefix("# ")  # numpy.savetxt writes its header as a comment.
    kind = "tsv" if layout.separator == "\t" else "csv"
    table = Table(name, kind, columns, row_blocks, source.sha256, layout.separator, notices=notices)
    table.doubts, table.empty_rows = source.doubts, lambda: body.skipped
    table.is_live = source.is_live
    return table


def _first_lines(blocks: Iterator[str]) -> str:
    taken, lines, size = [], 0, 0
    for block in blocks:
        taken.append(block)
        lines += block.count("\n")
        size += len(block)
        if lines >= _SAMPLE_LINES or (size >= limits.MIB and lines >= 10):
            break
    return "".join(taken)


def _up_to_first_row(lines: Iterator[str], wanted: Sequence[str]) -> str:
    """Of a pipe that is still being written, no more than a header and a row may be waited for."""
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
    """One cell for each that a row has."""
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


class _Rows:
    """Splits text into rows, and keeps count of the lines."""

    def __init__(self, source: Source, separator: str, line: int) -> None:
        self._source = source
        self._separator = separator
        self._line = line  # The next to be read.
        self._swallowed = self._first_swallowed = 0

    def check_quotes(self, lines: list[str]) -> None:
        """Pass over the lines of the header, whose open quote could swallow rows."""
        try:
            list(csv_reader(lines, self._separator, strict=True))
        except csv.Error as error:
            raise _quoting_error(self._at(self._line), error) from None
        self._line += len(lines)

    def row_blocks(
        self, blocks: Iterator[str], header: RowCells, body: Body, positions: Sequence[int]
    ) -> Iterator[RowBlock]:
        """Split by hand, at twice the speed of the csv module, until the first quote."""
        blocks = self._ended(filter(None, blocks), header)
        for block in blocks:
            if '"' in block or len(block) > limits.MAX_CELL_CHARACTERS:
                yield from self._parsed(chain([block], blocks), body, positions)
            elif columns := _split_columns(block, self._separator, len(header)):
                first, self._line = self._line, self._line + len(columns[0])
                yield from body.take_columns(columns, range(first, self._line), positions)
            else:
                yield from self._parsed(iter([block]), body, positions)

    def _ended(self, blocks: Iterator[str], header: RowCells) -> Iterator[str]:
        """The blocks, with a line break added to a last line that lacks one."""
        line = self._line
        for block in blocks:
            if block.endswith("\n"):
                yield block
                line += block.count("\n")
                continue
            yield block + "\n"
            place = self._at(line + block.count("\n"))
            last = block.rpartition("\n")[2]
            if last.endswith(self._separator) and last.strip(self._separator) and header[-1]:
                raise FileError(f"{place} is cut off after a separator: complete and end the line")
            self._source.notices.append(f"{place} has no line end. Check that it is not cut off.")

    def _parsed(
        self, blocks: Iterator[str], body: Body, positions: Sequence[int]
    ) -> Iterator[RowBlock]:
        lines = chain.from_iterable(map(io.StringIO, blocks))
        reader = csv_reader(lines, self._separator, strict=True)
        first, is_live = self._line, self._source.is_live
        while True:
            rows: list[list[str]] = []
            try:
                # This keeps the rows before a bad one.
                rows.extend(islice(reader, 1 if is_live else BLOCK_ROWS))
            except csv.Error as error:
                if is_live and "end of data" in str(error):
                    self._source.notices.append(
                        f"{self._at(self._line)} opens a quote and is not finished, so the last "
                        f"{first + reader.line_num - self._line:,} line(s) were not counted."
                    )
                    return
                raise _quoting_error(self._at(self._starts(rows)[-1]), error) from None
            if not rows:
                return
            numbers: Sequence[int] = range(self._line, first + reader.line_num)
            if len(numbers) != len(rows):
                numbers = self._starts(rows)[:-1]
                self._count_swallowed(rows, numbers, body)
            self._line = first + reader.line_num
            yield from body.take_rows(rows, numbers, positions)

    def _starts(self, rows: list[list[str]]) -> list[int]:
        """The line on which each row starts, and lastly the line after them."""
        heights = (1 + "".join(row).count("\n") for row in rows)
        return list(accumulate(heights, initial=self._line))

    def _count_swallowed(self, rows: list[list[str]], numbers: Sequence[int], body: Body) -> None:
        """Two stray quotes make one valid cell of all the rows between them."""
        for row, number in zip(rows, numbers, strict=True):
            lines = self._separator.join(row).split("\n")
            if len(lines) == 1:
                continue
            split = (line.split(self._separator) for line in lines)
            whole = [cells for cells in split if len(cells) >= len(row)]
            # A text with a separator in it makes a row too wide, so try it from either end.
            ends = ((cells[: len(row)], cells[-len(row) :]) for cells in whole)
            if sum(any(map(body.could_be_row, either)) for either in ends) > 1:
                self._swallowed += len(whole) - 1
                self._first_swallowed = self._first_swallowed or number
                update(self._source.doubts, self._joined_lines())

    def _joined_lines(self) -> Doubt:
        cause = (
            f"{self._at(self._first_swallowed)}: a quoted cell joins lines that each look like "
            f"a row; in all, {self._swallowed:,} such line(s) were not counted as examples"
        )
        fix = 'put quotes around a cell that holds one, and write it as ""'
        return Doubt("joined-lines", cause, fix, RowsMissing(self._swallowed))

    def _at(self, line: int) -> str:
        return f"{self._source.name}, line {line}"


def _split_columns(block: str, separator: str, width: int) -> list[list[str]] | None:
    """The columns of lines without quotes. None if a line is blank or of another width."""
    # Each line end becomes a cell of its own, and must then turn up at a regular step.
    marked = block.replace("\n", f"{separator}\n{separator}")
    cells = marked.split(separator)
    cells.pop()
    lines, step = (len(marked) - len(block)) // 2, width + 1
    if len(cells) != lines * step or cells[width::step].count("\n") != lines:
        return None
    columns = [cells[position::step] for position in range(width)]
    return None if width == 1 and not all(columns[0]) else columns


def _quoting_error(place: str, error: csv.Error) -> FileError:
    if "field limit" in str(error):
        return FileError(
            f"{place} has a cell over the limit of {limits.MAX_CELL_CHARACTERS:,} characters: "
            "close its quote, or leave out that column"
        )
    return FileError(
        f"{place} has a quote that is not closed at the end of its cell: "
        'close it, and write a quote inside a quoted cell as ""'
    )
