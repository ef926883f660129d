"""The sheets of a workbook, and the examples that one lists while another holds the results."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from pacbound.doubts import Doubt, RowsMissing
from pacbound.errors import quoted
from pacbound.readers.cells import Cells
from pacbound.readers.columns import ID_NAMES, listing, positions_named, squeezed
from pacbound.readers.objects.values import cell_text
from pacbound.readers.table import Table
from pacbound.readers.tables.xlsx_xml import Area


class Sheet(NamedTuple):
    name: str
    #: Where rows[0][0] stands. A1 is in row 1 and column 1.
    first_row: int
    first_column: int
    rows: Sequence[list[object]]
    sample: list[list[str]]
    header: int
    merged: Sequence[Area]

    def keys_under(self, column: str) -> list[str]:
        """Return the cells of a column in the form in which equal ones match, without the missing.

        A sheet without that column has none.
        """
        names = list(map(squeezed, self.sample[self.header]))
        if squeezed(column) not in names:
            return []
        position = names.index(squeezed(column))
        [cells] = cells_of_rows([[row[position] for row in self.rows[self.header + 1 :]]])
        return list(filter(None, Cells().keys(cells)))


def cells_of_rows(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    """Return the text of each cell."""
    # Excel holds every number as a float, and shows 1.0 as 1.
    return [
        [repr(cell).removesuffix(".0") if type(cell) is float else cell_text(cell) for cell in row]
        for row in rows
    ]


def ids_listed_apart(
    table: Table, sheet: Sheet, sheets: Sequence[Sheet], results: Collection[int]
) -> Doubt | None:
    """Return a doubt if sheets without results have ids that the one which is read lacks.

    Crashed examples are often listed so. `results` are the columns that hold the results.
    """
    without_results = [
        other
        for other in sheets
        if other is not sheet and not all(other.keys_under(table.columns[i]) for i in results)
    ]
    if not without_results:
        return None
    absent: dict[str, set[str]] = {}
    for column in _id_columns(table, sheet):
        known = set(sheet.keys_under(column))
        for other in without_results:
            ids = set(other.keys_under(column)) - known
            if len(ids) > len(absent.get(other.name, ())):
                absent[other.name] = ids
    if not absent:
        return None
    count = len(set().union(*absent.values()))
    cause = (
        f"{table.name}: {count:,} id(s) stand without results in {listing(list(absent))}, "
        f"and are not in the sheet {quoted(sheet.name)}"
    )
    fix = f"add a row for each to {quoted(sheet.name)}, with NA for a result that is missing"
    return Doubt("unlisted-tests", cause, fix, RowsMissing(count))


def _id_columns(table: Table, sheet: Sheet) -> Iterator[str]:
    """Yield the columns that are named like ids, and those in use that name each row."""
    named = positions_named(table, ID_NAMES)
    yield from (table.columns[position] for position in named)
    for position in sorted(table.grouping.difference(named)):
        keys = sheet.keys_under(table.columns[position])
        if len(set(keys)) == len(keys) > 1:
            yield table.columns[position]
