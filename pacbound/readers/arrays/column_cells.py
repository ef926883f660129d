"""Turns one column in memory into cells, a slice at a time."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pacbound.errors import FileError
from pacbound.readers.digests import RespeltCells
from pacbound.readers.files.source import refusing_damage
from pacbound.readers.floats import Floats
from pacbound.readers.frames.typed_columns import TypedColumn, typed_column
from pacbound.readers.objects.values import BadValueError, cell_text
from pacbound.readers.table import BLOCK_ROWS

_ONE_PER_ROW = "give one value, or one score per class, for each example"


class Column:
    """A column in memory. It is refused at once unless it is a sequence of values."""

    def __init__(self, values: Any, place: str) -> None:
        self._place = place
        self._typed: TypedColumn | None
        if isinstance(values, TypedColumn):
            self._typed = values
            values = values.values
        else:
            with refusing_damage(place, "array"):
                self._typed = typed_column(values)
        self._values = as_array(values, place) if self._typed is None else values

    def __len__(self) -> int:
        return len(self._values)

    def reader(self, is_grouping: bool) -> "ColumnReader":
        """Return a reader of its cells. A grouping column only filters, slices or names rows."""
        if self._typed is not None:
            return _TypedReader(self._typed, self._values, self._place)
        return ColumnReader(
            _with_rows_as_names(self._values) if is_grouping else self._values, self._place
        )


def _with_rows_as_names(values: Any) -> Any:
    """Return the values with each tuple as one name, and not as a row of scores."""
    if hasattr(values, "ndim"):
        has_rows = values.ndim > 1 and values.size > len(values)
    else:
        has_rows = any(map(_is_row, values[:BLOCK_ROWS]))
    return list(map(cell_text, values)) if has_rows else values


def as_array(values: Any, place: str) -> Any:
    """Return the values as a list, a tuple or a numpy array, and refuse anything else."""
    if hasattr(values, "__array__"):
        import numpy

        dtype: Any = getattr(values, "dtype", None)
        if hasattr(dtype, "na_value") and dtype.kind in "iu":
            values = values.astype(object)  # pandas would turn integers with gaps into floats.
        with refusing_damage(place, "array"):
            # A masked array keeps its mask; a matrix must lose its habit of staying 2-D.
            array = values if numpy.ma.isMaskedArray(values) else numpy.asarray(values)
        if array.ndim:
            return array
    elif isinstance(values, Sequence) and not isinstance(values, str | bytes):
        return values if isinstance(values, list | tuple) else list(values)
    raise FileError(f"{place} is not a sequence of values: {_ONE_PER_ROW}")


class ColumnReader:
    """Turns slices of one column into cells."""

    def __init__(self, values: Any, place: str) -> None:
        self.place = place
        self.ties = 0
        self._values = values
        self._is_array = hasattr(values, "ndim")
        rows = [] if self._is_array else filter(_is_row, values[:BLOCK_ROWS])
        self._classes = next(map(len, rows), None)
        width = values.shape[-1] if self._is_array and values.ndim > 1 else self._classes
        self.reduces = (width or 1) > 1

    def cells(self, start: int, stop: int) -> Sequence[str]:
        """Return the cells of the rows from `start` up to `stop`, or refuse their values."""
        values = self._values[start:stop]
        try:
            if self._is_array:
                return self._array_cells(values)
            return list(map(cell_text if self._classes is None else self._best_class, values))
        except BadValueError as error:
            raise FileError(f"{self.place} {error}") from None

    def _array_cells(self, array: Any) -> Sequence[str]:
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.ndim == 1:
            if array.dtype.kind == "f":
                return Floats(array.filled(math.nan) if hasattr(array, "mask") else array)
            is_whole = array.dtype.kind in "iu" and not hasattr(array, "mask")
            return list(map(str if is_whole else cell_text, array.tolist()))
        if array.ndim > 2 or not array.size or array.dtype.kind not in "biuf":
            shape = (len(self._values), *array.shape[1:])
            raise BadValueError(f"has the shape {shape} and type {array.dtype}: {_ONE_PER_ROW}")
        import numpy

        scores = numpy.asarray(array)
        missing = (numpy.ma.getmaskarray(array) | numpy.isnan(scores)).any(axis=1)
        is_highest = scores == scores.max(axis=1)[:, None]
        self.ties += int((is_highest.sum(axis=1) > 1).sum())
        best: list[str] = numpy.where(missing, "", scores.argmax(axis=1).astype(str)).tolist()
        return best

    def _best_class(self, row: Any) -> str:
        """Return the class with the highest score in a row, or "" if a score is missing."""
        if not _is_row(row) and not cell_text(row):
            return ""
        if not _is_row(row) or len(row) != self._classes or not len(row):
            raise BadValueError(f"has rows of unequal or no length: {_ONE_PER_ROW}")
        if len(row) == 1:
            return cell_text(row[0])
        if not all(map(cell_text, row)):
            return ""
        try:
            scores = [float(score) for score in row]
        except (TypeError, ValueError, OverflowError):
            raise BadValueError(f"has rows that are not numbers: {_ONE_PER_ROW}") from None
        highest = max(scores)
        self.ties += scores.count(highest) > 1
        return str(scores.index(highest))


class _TypedReader(ColumnReader):
    """Reads a column as Parquet would give it, and keeps its digest that of its numpy array."""

    def __init__(self, column: TypedColumn, original: Any, place: str) -> None:
        super().__init__([], place)
        self._column = column
        self._digested: ColumnReader | None = None
        if column.is_digested_as_numpy:
            with suppress(FileError):
                self._digested = ColumnReader(_with_rows_as_names(as_array(original, place)), place)

    def cells(self, start: int, stop: int) -> Sequence[str]:
        with refusing_damage(self.place, "array"):
            cells = self._column.cells_of(self._column.values[start:stop])
        if self._digested is None:
            return cells
        return RespeltCells(cells, self._digested.cells(start, stop))


def _is_row(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
