"""Arrays that are given beside a table, such as a mask: they become further columns of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice

from pacbound.errors import FileError, InputError
from pacbound.readers.arrays.columns import table_of_arrays
from pacbound.readers.table import RowBlock, Table
from pacbound.rows.stream import Examples


def with_arrays(examples: Examples, arrays: Mapping[str, Iterable[object]]) -> Examples:
    """The arrays are by role, and match the table's rows by position."""
    problem = f"{min(arrays)} is an array, which can stand beside one plain table only"
    if len(examples.openers) > 1:
        raise InputError(f"{problem}; name a column instead")
    # The brackets keep these names apart from the table's own.
    reading, names = examples.reading, {role: f"({role})" for role in arrays}
    columns = {role: names.get(role, name) for role, name in reading.columns.items()}
    reading = reading._replace(
        columns=columns,
        by=[names["by"]] if "by" in names else reading.by,
        where=[f"{names['mask']}=true"] if "mask" in names else reading.where,
    )

    @contextmanager
    def opened() -> Iterator[Table]:
        more = table_of_arrays({names[role]: arrays[role] for role in arrays}, "the data")
        with examples.openers[0]() as table:
            if table.log:
                raise InputError(f"{problem}; name a column of the log instead")
            yield _side_by_side(table, more)

    return Examples(examples.name, [opened], reading)


def _side_by_side(table: Table, more: Table) -> Table:
    width = len(table.columns)
    uneven = f"{table.name} and the array {more.columns[0]} differ in length"

    def row_blocks(positions: Sequence[int]) -> Iterator[RowBlock]:
        more.grouping.update(position - width for position in table.grouping)
        added = chain.from_iterable(one.rows for one in more.row_blocks(range(len(more.columns))))
        for block in table.row_blocks([position for position in positions if position < width]):
            rows, own = list(islice(added, len(block.numbers))), iter(block.columns)
            if len(rows) < len(block.numbers):
                raise FileError(f"{uneven}; give one value for each row")
            yield block._replace(
                columns=[
                    next(own) if position < width else [row[position - width] for row in rows]
                    for position in positions
                ]
            )
        if next(added, None) is not None:
            raise FileError(f"{uneven}; give one value for each row")
        table.reduced.update({width + position: n for position, n in more.reduced.items()})
        table.notices += more.notices

    return replace(
        table,
        columns=[*table.columns, *more.columns],
        row_blocks=row_blocks,
        sha256=lambda: f"{table.sha256()} {more.sha256()}",
        is_live=False,
    )
