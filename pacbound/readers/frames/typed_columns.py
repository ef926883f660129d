"""Columns whose numpy array would not give the cells that they give as Parquet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pacbound.readers.floats import Floats, WholeFloats
from pacbound.readers.frames.arrow import chunked_cells
from pacbound.readers.frames.times import (
    is_time_object,
    numpy_time_cells,
    time_object_cell,
    zoned_time_cells,
)
from pacbound.readers.objects.values import cell_text, is_missing

# numpy holds integers with gaps as floats, which are exact only up to here.
_EXACT_IN_FLOAT = 2**53


@dataclass(frozen=True)
class TypedColumn:
    """A column that is read in its own library's terms."""

    #: It can be sliced by position.
    values: Any
    cells_of: Callable[[Any], Sequence[str]]
    #: Whether the digest is taken from its numpy array, as in the certificates and ledgers that
    #: earlier releases wrote. That will not do if the array confuses some of its values.
    is_digested_as_numpy: bool = True

    def __len__(self) -> int:
        return len(self.values)


def library_of(values: object) -> str:
    """Return the name of the package whose type these values have, or inherit."""
    packages = [kind.__module__.partition(".")[0] for kind in type(values).__mro__]
    return next((name for name in packages if name in ("pandas", "polars", "pyarrow")), packages[0])


def typed_column(values: Any) -> TypedColumn | None:
    """Return how to read these values, or None if their numpy array will do."""
    library = library_of(values)
    if library == "pyarrow" and hasattr(values, "null_count"):
        return _of_arrow(values)
    if library == "polars" and hasattr(values, "dtype"):
        return _of_polars(values)
    if library == "pandas" and hasattr(values, "dtype"):
        return _of_pandas(values)
    if library == "numpy" and type(values).__name__ == "ndarray" and values.ndim == 1:
        return TypedColumn(values, numpy_time_cells) if values.dtype.kind in "mM" else None
    return None


def python_cells(values: Any) -> list[str]:
    """Return the cells of a polars column, by way of its Python objects."""
    return list(map(cell_text, values.to_list()))


def first_value(values: Any) -> object:
    """Return the first value of a sequence that is not missing, or None."""
    for value in values:
        if not is_missing(value):
            return value
    return None


def _of_arrow(values: Any) -> TypedColumn | None:
    import pyarrow.compute

    types = pyarrow.types
    kind = values.type
    is_text = types.is_string(kind) or types.is_large_string(kind)
    if is_text or types.is_floating(kind) or types.is_boolean(kind):
        return None
    if not values.null_count:
        return None if types.is_integer(kind) else TypedColumn(values, chunked_cells)
    whole = kind
    if types.is_dictionary(kind):
        if isinstance(values, pyarrow.ChunkedArray):  # numpy gives each null one of the classes.
            return TypedColumn(values, chunked_cells, is_digested_as_numpy=False)
        whole = kind.value_type
    if types.is_integer(whole):
        ends = pyarrow.compute.min_max(values.cast(whole)).as_py()
        if not _fit_floats(ends["min"], ends["max"]):
            return TypedColumn(values, chunked_cells, is_digested_as_numpy=False)
        if types.is_integer(kind):
            return _as_whole_floats(values)
    return TypedColumn(values, chunked_cells)


def _of_polars(values: Any) -> TypedColumn | None:
    kind = values.dtype.base_type().__name__
    if kind in ("Int128", "UInt128"):
        return TypedColumn(values, python_cells, is_digested_as_numpy=False)
    if kind.startswith(("Int", "UInt")) and values.null_count():
        if _fit_floats(values.min(), values.max()):
            return _as_whole_floats(values)
        return TypedColumn(values, python_cells, is_digested_as_numpy=False)
    if kind == "Datetime" and values.dtype.time_zone:
        return TypedColumn(values, _polars_zoned_cells)
    if kind in ("Datetime", "Duration"):
        return TypedColumn(values, numpy_time_cells)
    if kind == "Time":
        return TypedColumn(values, _polars_clock_cells)
    if kind in ("List", "Struct"):
        return TypedColumn(values, python_cells)
    return None


def _polars_zoned_cells(times: Any) -> list[str]:
    return zoned_time_cells(times.dt.replace_time_zone(None), times, times.dtype.time_zone)


def _polars_clock_cells(times: Any) -> list[str]:
    return python_cells(times.dt.to_string("%H:%M:%S%.9f"))


def _of_pandas(values: Any) -> TypedColumn | None:
    dtype = values.dtype
    if getattr(values, "nlevels", 1) > 1:  # A MultiIndex has no one array.
        return None
    array = getattr(values, "array", values)
    if hasattr(dtype, "numpy_dtype") and dtype.kind == "f" and dtype.itemsize < 8:
        return _of_nullable_floats(array)
    if hasattr(dtype, "pyarrow_dtype"):
        # pandas itself keeps the gaps and the integers of such a column on its way to numpy.
        column = _of_arrow(array.__arrow_array__())
        return None if column is None else TypedColumn(array.__arrow_array__(), chunked_cells)
    if hasattr(dtype, "categories"):
        return _of_categorical(array)
    if getattr(dtype, "tz", None) is not None:
        return TypedColumn(array, _pandas_zoned_cells)
    if dtype.kind in "mM":
        return TypedColumn(array, numpy_time_cells)
    if str(dtype) == "object" and is_time_object(first_value(array)):
        return TypedColumn(array, lambda times: list(map(time_object_cell, times)))
    return None


def _of_categorical(array: Any) -> TypedColumn | None:
    categories = array.categories
    is_digested_as_numpy = True
    if typed := typed_column(categories):
        names = list(typed.cells_of(typed.values))
    elif categories.dtype.kind in "iu" and len(categories) and array.isna().any():
        names = list(map(str, categories))
        is_digested_as_numpy = _fit_floats(int(categories.min()), int(categories.max()))
    else:
        return None
    names.append("")  # The code of a missing value is -1.
    return TypedColumn(
        array.codes, lambda codes: [names[code] for code in codes], is_digested_as_numpy
    )


def _pandas_zoned_cells(times: Any) -> list[str]:
    return zoned_time_cells(times.tz_localize(None), times.tz_convert(None), times.tz)


def _as_whole_floats(values: Any) -> TypedColumn:
    import numpy

    # These cells are the numpy array, so they need no second spelling for the digest.
    return TypedColumn(numpy.asarray(values), WholeFloats, is_digested_as_numpy=False)


def _of_nullable_floats(array: Any) -> TypedColumn | None:
    """Before version 2.2, pandas widens a nullable float32 on its way to numpy."""
    import numpy

    if numpy.asarray(array).dtype.kind == "f":
        return None
    return TypedColumn(array.to_numpy(array.dtype.numpy_dtype, na_value=numpy.nan), Floats)


def _fit_floats(lowest: int | None, highest: int | None) -> bool:
    return max(abs(lowest or 0), abs(highest or 0)) <= _EXACT_IN_FLOAT
