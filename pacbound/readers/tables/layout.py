"""Works out from its first lines how a delimited file is laid out."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from pacbound.readers.tables.header import SAMPLE_ROWS, find_header, first_text, is_comment

if TYPE_CHECKING:
    from _csv import Reader

# A tie goes to the earlier one: a comma is the likeliest to be part of a cell.
_SEPARATORS = "\t;|,"
# Leaves a comma free to be a decimal mark.
_ONE_COLUMN_SEPARATOR = ";"
_EXCEL_HINT = re.compile(r'"?sep=([^\n"\w])"?[,;\t ]*\n', re.IGNORECASE)
_SPACED_BY_R = re.compile(r'^"[^"\n]*" [^\s,;|]', re.MULTILINE)


class Layout(NamedTuple):
    """The first rows of a file under one separator."""

    separator: str
    rows: list[list[str]]
    #: The line on which each row starts, and lastly the line after them.
    lines: list[int]
    #: The index of the header, or None in a file of empty rows.
    header: int | None
    #: Whether rows begin with a name that the header has no cell for, as from R's write.table.
    row_names: bool = False


def csv_reader(lines: Iterable[str], separator: str, *, strict: bool) -> "Reader":
    """Return a reader of the one dialect in which all delimited files are read."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_layout(text: str, wanted: Sequence[str]) -> Layout:
    """Return the layout of the file that begins with `text`. It may raise csv.Error."""
    if hint := _EXCEL_HINT.match(text):
        return _with_header(_split_first_rows("\n" + text[hint.end() :], hint[1]), text, wanted)
    separators = _SEPARATORS + " " if _SPACED_BY_R.search(text) else _SEPARATORS
    splits = [_split_first_rows(text, separator) for separator in separators if separator in text]
    for split in sorted(splits, key=_share_of_rows_split, reverse=True):
        layout = _with_header(split, text, wanted)
        if layout.header is None or layout.row_names or len(layout.rows[layout.header]) > 1:
            return layout
    return _with_header(_split_first_rows(text, _ONE_COLUMN_SEPARATOR), text, wanted)


def _split_first_rows(text: str, separator: str) -> Layout:
    reader = csv_reader(io.StringIO(text), separator, strict=False)
    rows = []
    lines = [1]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        lines.append(reader.line_num + 1)
    return Layout(separator, rows, lines, None)


def _share_of_rows_split(layout: Layout) -> float:
    rows = [row for row in layout.rows if first_text(row)]
    rows = [row for row in rows if not is_comment(row)] or rows
    return sum(len(row) > 1 for row in rows) / max(len(rows), 1)


def _with_header(layout: Layout, text: str, wanted: Sequence[str]) -> Layout:
    header = find_header(layout.rows, wanted)
    row_names = header is not None and _has_row_names(layout, header, text)
    return layout._replace(header=header, row_names=row_names)


def _has_row_names(layout: Layout, header: int, text: str) -> bool:
    """Return whether each row begins with a name of its own that the header has no cell for."""
    below = [index for index in range(header + 1, len(layout.rows)) if layout.rows[index]]
    rows = [layout.rows[index] for index in below]
    # The sample may end in the middle of its last row.
    if not rows or any(len(row) != len(layout.rows[header]) + 1 for row in rows[:-1] or rows):
        return False
    if len({row[0] for row in rows}) < len(rows) or not any(row[-1] for row in rows):
        return False
    # Under the header id,score the line 1,0,5 may hold a decimal comma. R would quote the 1.
    number = layout.lines[below[0]]
    line = text.split("\n", number)[number - 1]
    return layout.separator != "," or line.startswith('"') or not re.search(r"\d,\d", line)
