"""Excel workbooks, through python-calamine."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from pacbound.doubts import Doubt, RowsMarked
from pacbound.errors import FileError, MissingExtraError, quoted
from pacbound.messages import Setting
from pacbound.readers.columns import absent_names, folded, listing
from pacbound.readers.files.archive import Archive
from pacbound.readers.files.source import Source, refusing_damage
from pacbound.readers.table import BLOCK_ROWS, CHOOSE_OR_JOIN, RowBlock, Table
from pacbound.readers.tables.body import Body
from pacbound.readers.tables.header import (
    SAMPLE_ROWS,
    find_header,
    header_doubts,
    header_notices,
    is_value,
)
from pacbound.readers.tables.xlsx_sheets import Sheet, cells_of_rows, ids_listed_apart
from pacbound.readers.tables.xlsx_xml import Area, WorkbookXml, rows_of


def read_xlsx(archive: Archive, wanted: Sequence[str], chosen: str | None = None) -> Table:
    """Return the sheet that --table names, or else the one that holds the table, or refuse."""
    source = archive.source
    xml = WorkbookXml(archive)
    sheets = _filled_sheets(archive, xml, wanted)
    sheet = (
        _only_table_sheet(sheets, wanted, source)
        if chosen is None
        else _sheet_named(sheets, chosen, source)
    )
    place = f"row {sheet.first_row + sheet.header}"
    source.notices += header_notices(sheet.sample, sheet.header, wanted, source.name, place)
    source.doubts += header_doubts(sheet.sample, sheet.header, source.name, place)
    header = sheet.sample[sheet.header]
    body = Body(
        source.name, "row", header, sheet.sample[sheet.header + 1 :], source.notices, source.doubts
    )

    def body_blocks(positions: Sequence[int]) -> Iterator[RowBlock]:
        for start in range(sheet.header + 1, len(sheet.rows), BLOCK_ROWS):
            rows = cells_of_rows(sheet.rows[start : start + BLOCK_ROWS])
            first = sheet.first_row + start
            yield from body.take_rows(rows, range(first, first + len(rows)), positions)
        body.finish()

    def row_blocks(positions: Sequence[int]) -> Iterator[RowBlock]:
        results = set(positions) - table.grouping
        _fill_merged(sheet, results, source)
        if doubt := ids_listed_apart(table, sheet, sheets, results):
            source.doubts.append(doubt)
        uncomputed = _rows_below_header(sheet, xml.uncomputed_formulas(sheet.name), positions)
        return _marking_formulas(body_blocks(positions), uncomputed, source)

    columns = [cell.strip() for cell in header]
    table = Table(source.name, "xlsx", columns, row_blocks, source.sha256)
    table.notices = source.notices
    table.doubts = source.doubts
    table.empty_rows = lambda: body.skipped
    return table


def _fill_merged(sheet: Sheet, results: Collection[int], source: Source) -> None:
    """Copy each merged cell below the header down its rows. One result must not count twice."""
    by_position: dict[int, list[Area]] = {}
    for area in sheet.merged:
        if len(area.rows) > 1 and area.rows.start > sheet.first_row + sheet.header:
            by_position.setdefault(area.columns.start - sheet.first_column, []).append(area)
    for position, name in enumerate(sheet.sample[sheet.header]):
        if position in results and position in by_position:
            source.notices.append(
                f"{source.name}: a merged cell in the column {quoted(name)} counts for its first "
                "row only. Unmerge it, and give each row its own value."
            )
            continue
        for number, area in rows_of(by_position.get(position, ())):
            if number - sheet.first_row >= len(sheet.rows):
                break
            row = sheet.rows[number - sheet.first_row]
            if any(cell != "" for cell in row):  # An empty row must not become an example.
                row[position] = sheet.rows[area.rows.start - sheet.first_row][position]


def _rows_below_header(sheet: Sheet, areas: Iterable[Area], positions: Sequence[int]) -> list[int]:
    """Return the numbers of the rows in which these areas cover one of some columns."""
    columns = [sheet.first_column + position for position in positions]
    used = [area for area in areas if any(column in area.columns for column in columns)]
    return [number for number, _ in rows_of(used) if number > sheet.first_row + sheet.header]


def _marking_formulas(
    blocks: Iterable[RowBlock], uncomputed: Sequence[int], source: Source
) -> Iterator[RowBlock]:
    """Yield the blocks with the rows of uncomputed formulas marked, and then give the doubt."""
    if not uncomputed:
        yield from blocks
        return
    numbers = set(uncomputed)
    unseen = len(numbers)  # A row of nothing but such formulas looks empty, and is skipped.
    for block in blocks:
        marked = [index for index, number in enumerate(block.numbers) if number in numbers]
        unseen -= len(marked)
        yield block._replace(doubted=marked)
    cause = (
        f"{source.name}: {len(uncomputed):,} row(s), the first at row {uncomputed[0]}, "
        "have a formula that the workbook has never computed"
    )
    fix = "save it from Excel, or from LibreOffice after Recalculate Hard, or write values"
    source.doubts.append(Doubt("formulas", cause, fix, RowsMarked(unseen)))


def _filled_sheets(archive: Archive, xml: WorkbookXml, wanted: Sequence[str]) -> list[Sheet]:
    """Return the sheets that are not empty, and refuse a workbook without any."""
    name = archive.source.name
    try:
        from python_calamine import CalamineWorkbook
    except ImportError:
        raise MissingExtraError(f"Reading {name}", "python-calamine") from None
    archive.file.seek(0)
    with refusing_damage(name, "Excel workbook"):
        workbook = CalamineWorkbook.from_filelike(archive.file)
        loaded = [workbook.get_sheet_by_name(title) for title in workbook.sheet_names]
        grids: list[list[list[Any]]] = [sheet.to_python() for sheet in loaded]
    sheets = []
    for sheet, rows in zip(loaded, grids, strict=True):
        title = sheet.name
        rows_above, columns_before = sheet.start or (0, 0)
        if rows and len(rows[0]) == 1:
            # pandas writes a missing value as an empty text, which calamine trims from the end.
            rows += [[""]] * (xml.last_typed_row(title) - rows_above - len(rows))
        sample = cells_of_rows(rows[:SAMPLE_ROWS])
        if (header := find_header(sample, wanted)) is not None:
            merged = [_area_between(*corners) for corners in sheet.merged_cell_ranges or ()]
            first_row = rows_above + 1
            first_column = columns_before + 1
            sheets.append(Sheet(title, first_row, first_column, rows, sample, header, merged))
    if not sheets:
        raise FileError(f"{name} is empty: give a workbook with a header and rows")
    return sheets


def _area_between(corner: tuple[int, int], opposite: tuple[int, int]) -> Area:
    """Return the area between two of calamine's cells, whose rows and columns count from 0."""
    top, bottom = sorted([corner[0], opposite[0]])
    left, right = sorted([corner[1], opposite[1]])
    return Area(range(top + 1, bottom + 2), range(left + 1, right + 2))


def _sheet_named(sheets: list[Sheet], title: str, source: Source) -> Sheet:
    """Return the sheet with this title, or refuse."""
    found = [sheet for sheet in sheets if sheet.name == title]
    found = found or [sheet for sheet in sheets if folded(sheet.name) == folded(title)]
    if len(found) != 1:
        raise FileError(
            f"{source.name} has no filled sheet named {quoted(title)}: give ",
            Setting("table"),
            f" one of {listing([sheet.name for sheet in sheets])}",
        )
    return found[0]


def _only_table_sheet(sheets: list[Sheet], wanted: Sequence[str], source: Source) -> Sheet:
    """Return the one sheet that could be meant, and refuse if there is no such one."""
    if len(sheets) == 1:
        return sheets[0]
    titles = quoted(", ".join(sheet.name for sheet in sheets), 200)
    tables = [sheet for sheet in sheets if _could_be_meant(sheet, wanted)]
    if len(tables) != 1:
        raise FileError(f"{source.name} has several sheets ({titles}): ", CHOOSE_OR_JOIN)
    source.notices.append(
        f"{source.name}: of the sheets {titles}, only {quoted(tables[0].name)} was read."
    )
    return tables[0]


def _could_be_meant(sheet: Sheet, wanted: Sequence[str]) -> bool:
    header, *rows = sheet.sample[sheet.header :]
    if wanted:
        return not absent_names(wanted, header)
    # A single column of sentences is a cover or a page of notes.
    return bool(rows) and (len(header) > 1 or any(is_value(row[0]) for row in rows))
