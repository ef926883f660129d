"""Splits the text below the header of a delimited file into rows."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice

from pacbound.doubts import Doubt, RowsMissing, update
from pacbound.errors import FileError
from pacbound.readers.files import limits
from pacbound.readers.files.source import Source
from pacbound.readers.table import BLOCK_ROWS, RowBlock
from pacbound.readers.tables.body import Body
from pacbound.readers.tables.header import RowCells
from pacbound.readers.tables.layout import csv_reader


class RowSplitter:
    """Splits text into rows for a `Body`, and keeps count of the lines."""

    def __init__(
        self, source: Source, separator: str, header: RowCells, body: Body, first_line: int
    ) -> None:
        self._source = source
        self._separator = separator
        self._header = header
        self._body = body
        self._line = first_line  # The next to be read.
        self._swallowed = 0
        self._first_swallowed = 0

    def row_blocks(self, blocks: Iterator[str], positions: Sequence[int]) -> Iterator[RowBlock]:
        """Yield the rows in these blocks of whole lines, and refuse a malformed one."""
        blocks = self._with_line_ends(filter(None, blocks))
        # Until the first quote, splitting by hand is twice as fast as the csv module.
        for block in blocks:
            if needs_csv_module(block):
                yield from self._parsed_rows(chain([block], blocks), positions)
            elif columns := split_columns(block, self._separator, len(self._header)):
                yield from self._take_columns(columns, positions)
            else:
                yield from self._parsed_rows(iter([block]), positions)

    def _take_columns(
        self, columns: list[list[str]], positions: Sequence[int]
    ) -> Iterator[RowBlock]:
        numbers = range(self._line, self._line + len(columns[0]))
        self._line = numbers.stop
        return self._body.take_columns(columns, numbers, positions)

    def _with_line_ends(self, blocks: Iterator[str]) -> Iterator[str]:
        """Yield the blocks, and end a last line that has no end. Refuse one that is cut off."""
        line = self._line
        for block in blocks:
            if block.endswith("\n"):
                yield block
                line += block.count("\n")
                continue
            yield block + "\n"
            place = self._place(line + block.count("\n"))
            last = block.rpartition("\n")[2]
            if last.endswith(self._separator) and last.strip(self._separator) and self._header[-1]:
                raise FileError(f"{place} is cut off after a separator: complete and end the line")
            self._source.notices.append(f"{place} has no line end. Check that it is not cut off.")

    def _parsed_rows(self, blocks: Iterator[str], positions: Sequence[int]) -> Iterator[RowBlock]:
        lines = chain.from_iterable(map(io.StringIO, blocks))
        reader = csv_reader(lines, self._separator, strict=True)
        first_line = self._line
        while True:
            rows: list[list[str]] = []
            try:
                # Unlike list(), this keeps the rows before a bad one.
                rows.extend(islice(reader, BLOCK_ROWS))
            except csv.Error as error:
                raise quoting_error(self._place(self._start_lines(rows)[-1]), error) from None
            if not rows:
                return
            numbers: Sequence[int] = range(self._line, first_line + reader.line_num)
            if len(numbers) != len(rows):
                numbers = self._start_lines(rows)[:-1]
                for row, number in zip(rows, numbers, strict=True):
                    if swallowed := self._rows_swallowed_by(row):
                        self._doubt_swallowed(swallowed, number)
            self._line = first_line + reader.line_num
            yield from self._body.take_rows(rows, numbers, positions)

    def _start_lines(self, rows: list[list[str]]) -> list[int]:
        """Return the line on which each row starts, and lastly the line after them."""
        heights = (1 + "".join(row).count("\n") for row in rows)
        return list(accumulate(heights, initial=self._line))

    def _rows_swallowed_by(self, row: RowCells) -> int:
        """Return how many rows may be hidden in this one.

        Two stray quotes make one valid cell of all the rows between them.
        """
        lines = self._separator.join(row).split("\n")
        if len(lines) == 1 or len(row) != len(self._header):  # A row of another width is refused.
            return 0
        split = (line.split(self._separator) for line in lines)
        wide_enough = [cells for cells in split if len(cells) >= len(row)]
        # A text with a separator in it makes a row too wide, so try it from either end.
        ends = ((cells[: len(row)], cells[-len(row) :]) for cells in wide_enough)
        like_rows = sum(any(map(self._body.could_be_row, either)) for either in ends)
        return len(wide_enough) - 1 if like_rows > 1 else 0

    def _doubt_swallowed(self, count: int, line: int) -> None:
        self._swallowed += count
        self._first_swallowed = self._first_swallowed or line
        cause = (
            f"{self._place(self._first_swallowed)}: a quoted cell joins lines that each look like "
            f"a row; in all, {self._swallowed:,} such line(s) were not counted as examples"
        )
        fix = 'put quotes around a cell that holds one, and write it as ""'
        update(self._source.doubts, Doubt("joined-lines", cause, fix, RowsMissing(self._swallowed)))

    def _place(self, line: int) -> str:
        return f"{self._source.name}, line {line}"


def needs_csv_module(text: str) -> bool:
    """Return whether the text has a quote, or may have a cell that is over the limit."""
    return '"' in text or len(text) > limits.MAX_CELL_CHARACTERS


def split_columns(block: str, separator: str, width: int) -> list[list[str]] | None:
    """Return the columns of lines without quotes, or None if one is blank or of another width."""
    # Each line end becomes a cell of its own, and must then turn up at a regular step.
    marked = block.replace("\n", f"{separator}\n{separator}")
    cells = marked.split(separator)
    cells.pop()
    lines = (len(marked) - len(block)) // 2
    step = width + 1
    if len(cells) != lines * step or cells[width::step].count("\n") != lines:
        return None
    columns = [cells[position::step] for position in range(width)]
    return None if width == 1 and not all(columns[0]) else columns


def quoting_error(place: str, error: csv.Error) -> FileError:
    """Return our error for one of the csv module, which tells its kinds apart only in words."""
    if "field limit" in str(error):
        return FileError(
            f"{place} has a cell over the limit of {limits.MAX_CELL_CHARACTERS:,} characters: "
            "close its quote, or leave out that column"
        )
    return FileError(
        f"{place} has a quote that is not closed at the end of its cell: "
        'close it, and write a quote inside a quoted cell as ""'
    )
