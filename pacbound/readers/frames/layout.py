"""Which columns a data frame has: its own, the fields of its structs, and its index."""

from collections.abc import Iterable, Mapping
from typing import Any

from pacbound.errors import FileError
from pacbound.readers.columns import ID_NAMES, squeezed
from pacbound.readers.files import limits
from pacbound.readers.frames.times import time_object_cell
from pacbound.readers.frames.typed_columns import (
    TypedColumn,
    first_value,
    library_of,
    python_cells,
)
from pacbound.readers.objects.values import cell_text, is_missing, too_deep

NamedColumn = tuple[object, Any]


def columns_of(data: Any) -> list[NamedColumn] | None:
    """Return the columns of a mapping or a data frame, or None for anything else."""
    if isinstance(data, Mapping) or (hasattr(data, "items") and hasattr(data, "columns")):
        return list(data.items())
    if library_of(data) == "pyarrow" and hasattr(data, "column_names"):
        return list(zip(data.column_names, data.columns, strict=True))
    if library_of(data) == "polars" and hasattr(data, "collect"):
        raise FileError("cannot read rows from a LazyFrame: call its .collect() first")
    if library_of(data) == "polars" and hasattr(data, "get_columns"):
        return [(column.name, _whole_arrays(column)) for column in data.get_columns()]
    if names := getattr(data, "column_names", None) or getattr(data, "columns", None):
        return [(name, data[name]) for name in names]
    return None


def struct_fields(name: object, values: Any, depth: int = 0) -> list[tuple[str, Any]]:
    """Return the innermost fields of a column of structs or dictionaries, under dotted names.

    Any other column has none. Endless nesting is refused.
    """
    if depth > limits.MAX_JSON_DEPTH:
        raise FileError(f"the data {too_deep()}")
    fields = []
    for field, column in _fields_of(values):
        dotted = f"{name}.{field}"
        fields += struct_fields(dotted, column, depth + 1) or [(dotted, column)]
    return fields


def index_columns(holders: Iterable[Any], taken: Iterable[object]) -> list[tuple[str, Any]]:
    """Return the named levels of the first pandas index among these objects that has any.

    A level gives way to a column whose name is `taken`.
    """
    names = {cell_text(name).strip() for name in taken}
    for holder in holders:
        if library_of(holder) != "pandas" or not hasattr(holder, "iloc"):
            continue
        levels = [
            (title, holder.index.get_level_values(level))
            for level, name in enumerate(holder.index.names)
            if (title := cell_text(name).strip()) and title not in names and isinstance(name, str)
        ]
        if levels:
            return levels
    return []


def names_examples(title: str) -> bool:
    """Return whether a column of this name tells examples apart."""
    return squeezed(title) in ID_NAMES or squeezed(title) == "dochash"


def _whole_arrays(column: Any) -> Any:
    """In a frame, as in Parquet, a list of fixed length is one value and not a row of scores."""
    if type(column.dtype).__name__ == "Array":
        return TypedColumn(column, python_cells)
    return column


def _fields_of(values: Any) -> list[NamedColumn]:
    """Return the fields of a column of structs or dictionaries, and none for any other."""
    library = library_of(values)
    dtype = getattr(values, "dtype", None)
    if library == "polars":
        is_struct = type(dtype).__name__ == "Struct"
        return (columns_of(values.struct.unnest()) or []) if is_struct else []
    if hasattr(dtype, "pyarrow_dtype"):
        return _fields_of(getattr(values, "array", values).__arrow_array__())
    if library == "pyarrow":
        if not str(getattr(values, "type", "")).startswith("struct<"):
            return []
        return list(zip((field.name for field in values.type), values.flatten(), strict=True))
    is_objects = str(dtype) == "object" and getattr(values, "ndim", 0) == 1
    if is_objects or isinstance(values, list | tuple):
        return _fields_of_objects(values)
    return []


def _fields_of_objects(values: Any) -> list[NamedColumn]:
    if not isinstance(first_value(values), dict):
        return []
    if not all(isinstance(value, dict) or is_missing(value) for value in values):
        return []
    records = [value if isinstance(value, dict) else {} for value in values]
    keys = {key: None for record in records for key in record}
    return [(key, _field([record.get(key) for record in records])) for key in keys]


def _field(values: list[object]) -> object:
    """In a field, as in Parquet, a list is one value and not a row of scores."""
    if isinstance(first_value(values), dict):
        return values
    return TypedColumn(
        values, lambda some: list(map(time_object_cell, some)), is_digested_as_numpy=False
    )
