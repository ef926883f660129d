"""Splits a delimited file for a reading that may stop at any row. See `Table.is_live`."""

import csv
import io
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from pacbound.readers.table import RowBlock
from pacbound.readers.tables.delimited_rows import (
    RowSplitter,
    needs_csv_module,
    quoting_error,
    split_columns,
)
from pacbound.readers.tables.layout import csv_reader


class LiveRowSplitter(RowSplitter):
    """Gives a run of plain rows as one block, and any other row as a block of its own."""

    def row_blocks(self, blocks: Iterator[str], positions: Sequence[int]) -> Iterator[RowBlock]:
        """Yield the rows in these blocks of whole lines, and refuse a malformed one."""
        for block in filter(None, blocks):
            # Text that is not plain is halved, until it is plain or a single line.
            pieces = deque([block])
            while pieces:
                text = pieces.popleft()
                has_quote = needs_csv_module(text)
                columns = None
                if not has_quote:
                    columns = split_columns(text, self._separator, len(self._header))
                if columns and (len(columns[0]) == 1 or self._body.is_plain_run(columns[0])):
                    yield from self._take_columns(columns, positions)
                elif middle := _middle_line_start(text):
                    pieces.extendleft([text[middle:], text[:middle]])
                elif has_quote:
                    yield from self._parsed_rows(chain([text], pieces, blocks), positions)
                    return
                else:
                    yield from self._parsed_rows(iter([text]), positions)

    def _parsed_rows(self, blocks: Iterator[str], positions: Sequence[int]) -> Iterator[RowBlock]:
        """Take a row, which may need further blocks, then all the rows that are at hand."""
        at_hand: deque[str] = deque()
        while True:
            taken: list[str] = []
            lines = _lines_through(at_hand, blocks, taken)
            try:
                row = next(csv_reader(lines, self._separator, strict=True), None)
            except csv.Error as error:
                if "end of data" in str(error) and not self._source.bad_lines.are_passed_over:
                    self._source.notices.append(
                        f"{self._place(self._line)} opens a quote and is not finished, so the last "
                        f"{len(taken):,} line(s) were not counted."
                    )
                    return
                self._source.bad_lines.add(quoting_error(self._place(self._line), error))
                # The lines that a stray quote took are rows of their own.
                at_hand.extendleft(reversed(taken[1:]))
                self._line += 1
                continue
            if row is None:
                return
            number = self._line
            self._line += len(taken)
            if len(taken) > 1 and (swallowed := self._rows_swallowed_by(row)):
                self._doubt_swallowed(swallowed, number)
            yield from self._body.take_rows([row], [number], positions)
            if at_hand:
                yield from self._take_rows_at_hand(at_hand, positions)

    def _take_rows_at_hand(self, lines: deque[str], positions: Sequence[int]) -> Iterator[RowBlock]:
        """Take the rows that these lines complete. The lines from a bad or open row on are left."""
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(csv_reader(lines, self._separator, strict=True))
        first_line = self._line
        if len(rows) == len(lines):
            self._line += len(rows)
            lines.clear()
            yield from self._body.take_in_runs(rows, range(first_line, self._line), positions)
            return
        *numbers, self._line = self._start_lines(rows)
        for _ in range(first_line, self._line):
            lines.popleft()
        start = 0
        for index, row in enumerate(rows):
            if swallowed := self._rows_swallowed_by(row):
                yield from self._body.take_in_runs(
                    rows[start:index], numbers[start:index], positions
                )
                self._doubt_swallowed(swallowed, numbers[index])
                start = index
        yield from self._body.take_in_runs(rows[start:], numbers[start:], positions)


def _middle_line_start(text: str) -> int:
    """Return where a line near the middle starts, or 0 if the text is one line."""
    middle = len(text) // 2
    return text.rfind("\n", 0, middle) + 1 or text.find("\n", middle, -1) + 1


def _lines_through(at_hand: deque[str], blocks: Iterator[str], taken: list[str]) -> Iterator[str]:
    """Yield each line, and add it to `taken`. The other lines of a block wait in `at_hand`."""
    while True:
        while at_hand:
            taken.append(at_hand.popleft())
            yield taken[-1]
        if (block := next(blocks, None)) is None:
            return
        at_hand.extend(io.StringIO(block))
