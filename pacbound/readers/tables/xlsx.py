"""Excel workbooks, through python-calamine."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pacbound.errors import FileError, MissingExtraError, quoted
from pacbound.readers.columns import absent_names
from pacbound.readers.files import limits
from pacbound.readers.files.archive import Archive
from pacbound.readers.files.source import refusing_damage
from pacbound.readers.objects.values import cell_text
from pacbound.readers.table import BLOCK_ROWS, RowBlock, Table
from pacbound.readers.tables.body import Body
from pacbound.readers.tables.header import (
    SAMPLE_ROWS,
    find_header,
    header_notices,
    is_value,
)

WORKBOOK_MEMBER = "xl/workbook.xml"

_COLUMN_LETTERS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)\d""")
_ROW_NUMBER = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,18})""")
_TYPED_CELL = re.compile(rb"""<c r="[A-Z]+(\d{1,7})"[^<>]* t="(?:inlineStr|str|s|e)\"""")


class _Sheet(NamedTuple):
    name: str
    #: The number that Excel shows beside rows[0].
    first_row: int
    rows: Sequence[Sequence[object]]
    sample: list[list[str]]
    header: int


def read_xlsx(archive: Archive, wanted: Sequence[str]) -> Table:
    """The rows of the one sheet that holds the table."""
    source = archive.source
    sheet = _chosen(_sheets(archive, wanted), wanted, source.name, source.notices)
    place = f"row {sheet.first_row + sheet.header}"
    source.notices += header_notices(sheet.sample, sheet.header, wanted, source.name, place)
    header = sheet.sample[sheet.header]
    body = Body(
        source.name, "row", header, sheet.sample[sheet.header + 1 :], source.notices, source.doubts
    )

    def row_blocks(positions: Sequence[int]) -> Iterator[RowBlock]:
        for start in range(sheet.header + 1, len(sheet.rows), BLOCK_ROWS):
            rows = _texts(sheet.rows[start : start + BLOCK_ROWS])
            first = sheet.first_row + start
            yield from body.take_rows(rows, range(first, first + len(rows)), positions)
        body.finish()

    columns = [cell.strip() for cell in header]
    table = Table(source.name, "xlsx", columns, row_blocks, source.sha256, notices=source.notices)
    table.empty_rows = lambda: body.skipped
    return table


def _sheets(archive: Archive, wanted: Sequence[str]) -> list[_Sheet]:
    """The sheets that are not empty."""
    name = archive.source.name
    try:
        from python_calamine import CalamineWorkbook
    except ImportError:
        raise MissingExtraError(f"Reading {name}", "python-calamine") from None
    last_typed_row = _check_extents(archive)
    archive.file.seek(0)
    with refusing_damage(name, "Excel workbook"):
        workbook = CalamineWorkbook.from_filelike(archive.file)
        loaded = [workbook.get_sheet_by_name(title) for title in workbook.sheet_names]
        grids = [(sheet.name, (sheet.start or (0, 0))[0], sheet.to_python()) for sheet in loaded]
    sheets = []
    for title, rows_above, rows in grids:
        if len(grids) == 1 and rows and len(rows[0]) == 1:
            # pandas writes a missing value as an empty text, which calamine trims from the end.
            rows += [[""]] * (last_typed_row - rows_above - len(rows))
        sample = _texts(rows[:SAMPLE_ROWS])
        if (header := find_header(sample, wanted)) is not None:
            sheets.append(_Sheet(title, rows_above + 1, rows, sample, header))
    return sheets


def _check_extents(archive: Archive) -> int:
    """One cell in a far corner would make calamine ask for more memory than there is.

    Returns the last row that has a cell of text or an error, however empty.
    """
    name, last_typed_row = archive.source.name, 0
    archive.source.check_whole(0)
    for member in archive.members:
        if not member.lower().endswith(".xml"):
            continue
        content = archive.read(member)
        if b"<!DOCTYPE" in content:
            raise FileError(f"{name} holds XML with a DTD: save it again from Excel, or as CSV")
        width = max(map(_column_number, set(_COLUMN_LETTERS.findall(content))), default=0)
        height = max(map(int, _ROW_NUMBER.findall(content)), default=0)
        if width * height > limits.MAX_SHEET_CELLS:
            raise FileError(
                f"{name} has a sheet that spans more than the limit of "
                f"{limits.MAX_SHEET_CELLS:,} cells: clear stray cells, or save it as CSV"
            )
        if width == 1:
            last_typed_row = max([last_typed_row, *map(int, _TYPED_CELL.findall(content))])
    return last_typed_row


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:10].upper():
        number = 26 * number + letter - ord("A") + 1
    return number


def _chosen(sheets: list[_Sheet], wanted: Sequence[str], name: str, notices: list[str]) -> _Sheet:
    if not sheets:
        raise FileError(f"{name} is empty: give a workbook with a header and rows")
    if len(sheets) == 1:
        return sheets[0]
    titles = quoted(", ".join(sheet.name for sheet in sheets), 200)
    tables = [sheet for sheet in sheets if _could_be_meant(sheet, wanted)]
    if len(tables) != 1:
        raise FileError(
            f"{name} has several sheets ({titles}): name columns that only one of them has, "
            "or save that sheet as a file of its own"
        )
    notices.append(f"{name}: of the sheets {titles}, only {quoted(tables[0].name)} was read.")
    return tables[0]


def _could_be_meant(sheet: _Sheet, wanted: Sequence[str]) -> bool:
    header, *rows = sheet.sample[sheet.header :]
    if wanted:
        return not absent_names(wanted, header)
    # A single column of sentences is a cover or a page of notes.
    return bool(rows) and (len(header) > 1 or any(is_value(row[0]) for row in rows))


def _texts(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    # Excel holds every number as a float, and shows 1.0 as 1.
    return [
        [repr(cell).removesuffix(".0") if type(cell) is float else cell_text(cell) for cell in row]
        for row in rows
    ]
