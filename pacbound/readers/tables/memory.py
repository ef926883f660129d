"""Data in memory: columns by name, a data frame, records or a lone sequence."""

from collections.abc import Mapping, Sequence
from typing import Any

from pacbound.errors import FileError
from pacbound.readers.arrays.columns import table_of_columns, table_of_one_array
from pacbound.readers.objects.rows import Origin, table_of_records
from pacbound.readers.table import Table

_NAME = "the data"


def table_in_memory(data: Any) -> Table:
    """Frames are known by what they can do, so that none of their packages is imported."""
    if isinstance(data, Mapping) or (hasattr(data, "columns") and hasattr(data, "items")):
        return table_of_columns(list(data.items()), _NAME)
    if names := getattr(data, "column_names", None) or getattr(data, "columns", None):
        return table_of_columns([(name, data[name]) for name in names], _NAME)
    if hasattr(data, "__array__"):
        return table_of_one_array(data, _NAME)
    if not isinstance(data, Sequence) or isinstance(data, bytes | bytearray):
        raise FileError(
            f"cannot read rows from a {type(data).__name__}: "
            "give a path, a mapping of columns, a data frame or a list of dicts"
        )
    if data and isinstance(data[0], Mapping):
        return table_of_records(Origin(_NAME, "memory", "row"), data)
    if not any(isinstance(item, list | tuple) for item in data):
        return table_of_columns([("value", data)], _NAME)
    # Like a 2-D array, unless the first row shows that it is a header.
    rows = [row for row in data if isinstance(row, list | tuple)]
    is_even = len(rows) == len(data) and len(set(map(len, rows))) == 1
    if not is_even or any(isinstance(cell, str) for cell in rows[0]):
        raise FileError(f"{_NAME} has uneven rows, or text without column names: give dicts")
    return table_of_columns(list(enumerate(zip(*rows, strict=True))), _NAME)
