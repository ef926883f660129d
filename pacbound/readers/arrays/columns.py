"""Arrays as columns, from .npy files or from memory. Plain sequences never import numpy."""

import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pacbound.errors import FileError, quoted
from pacbound.readers.digests import with_digest
from pacbound.readers.files import signatures
from pacbound.readers.files.source import Source, open_source, refusing_damage
from pacbound.readers.floats import Floats
from pacbound.readers.objects.values import BadValueError, cell_text
from pacbound.readers.table import BLOCK_ROWS, RowBlock, Table, no_digest
from pacbound.truths import means_right

if TYPE_CHECKING:
    from numpy.typing import NDArray

_BLOCK_CELLS = 2**15
_ONE_PER_ROW = "give one value, or one score per class, for each example"


def read_npy(source: Source) -> "NDArray[Any]":
    """The array in an open .npy file. Pickled objects are never loaded."""
    import numpy

    name = source.name
    if not source.head.startswith(signatures.NPY):
        signatures.refuse_unsupported(name, source.head)
        kind = (
            "a zip or .npz archive" if source.head.startswith(signatures.ZIP) else "something else"
        )
        raise FileError(f"{name} is not a .npy file but {kind}: write one array with numpy.save")
    source.check_whole(0)
    file = source.seekable()
    # numpy warns of headers that Python 2 wrote, and reads them well.
    with refusing_damage(name, ".npy file"), warnings.catch_warnings(action="ignore"):
        try:
            array: NDArray[Any] = numpy.load(file, allow_pickle=False)
        except ValueError as error:
            if "Object arrays" not in str(error):
                raise
            raise FileError(
                f"{name} holds pickled objects, which are never loaded: "
                "save it after .astype(float) or .astype(str)"
            ) from None
    if file.read(1):
        raise FileError(f"{name} goes on after its first array: join the arrays and save them once")
    if array.size and not array.nbytes:
        raise FileError(f"{name} holds values of no size: save numbers or text")
    return array


def table_of_arrays(arrays: Mapping[str, Any], name: str) -> Table:
    """A column for each path, sequence or array; (n, classes) scores give their arg max.

    The digest is that of each file in turn, with a space between them.

    >>> table = table_of_arrays({"label": [1, 0], "scores": [[0.2, 0.8], [0.4, 0.6]]}, "data")
    >>> next(table.row_blocks([0, 1])).rows
    [('1', '1'), ('0', '1')]
    """
    columns, digests = [], []
    for title, values in arrays.items():
        if isinstance(values, str | os.PathLike):
            with open_source(values) as source:
                columns.append((title, read_npy(source)))
                digests.append(source.sha256())
        else:
            columns.append((title, values))
    table = table_of_columns(columns, name, lambda: " ".join(digests) or None)
    return table if len(digests) == len(columns) else with_digest(table)


def table_of_one_array(
    array: Any, name: str, sha256: Callable[[], str | None] = no_digest
) -> Table:
    """The table that a lone array is: its fields, its columns, or one column named value."""
    is_right, array = means_right(array), _as_column(array, name)
    if array.ndim == 1 and array.dtype.names:
        columns = [(field, array[field]) for field in array.dtype.names]
    elif array.ndim == 1:
        columns = [("value", array)]
    elif array.ndim == 2 and array.size:
        columns = [(str(index), column) for index, column in enumerate(array.T)]
    else:
        raise FileError(f"{name} has the shape {array.shape}: give one row for each example")
    table = table_of_columns(columns, name, sha256)
    table.holds_truths = array.ndim == 1 and is_right
    if array.ndim == 2 and array.dtype.kind in "biuf" and not hasattr(array, "mask"):
        table.array = array
    return table


def table_of_columns(
    named: Sequence[tuple[object, Any]], name: str, sha256: Callable[[], str | None] = no_digest
) -> Table:
    """The table of these columns, whose names may repeat."""
    titles = [cell_text(title).strip() for title, _ in named]
    places = [f"{name}, column {quoted(title)}" for title in titles]
    columns = [_as_column(values, place) for (_, values), place in zip(named, places, strict=True)]
    if not columns:
        raise FileError(f"{name} has no columns: give at least one")
    length = len(columns[0])
    for place, column in zip(places, columns, strict=True):
        if len(column) != length:
            raise FileError(
                f"{place} has {len(column):,} values, but {quoted(titles[0])} has {length:,}: "
                "give each column one for each example"
            )
    notices: list[str] = []
    reduced: dict[int, int] = {}

    def row_blocks(positions: Sequence[int]) -> Iterator[RowBlock]:
        readers = [
            _ColumnReader(_as_names(columns[p]) if p in table.grouping else columns[p], places[p])
            for p in positions
        ]
        step = max(BLOCK_ROWS, _BLOCK_CELLS // max(len(positions), 1))
        for start in range(0, length, step):
            stop = min(start + step, length)
            cells = [reader.cells(start, stop) for reader in readers]
            yield RowBlock(cells, "row", range(start + 1, stop + 1))
        reduced.update((p, r.ties) for p, r in zip(positions, readers, strict=True) if r.reduces)
        notices.extend(
            f"{reader.place}: in {reader.ties:,} row(s) several classes share the highest "
            "score, and the first was taken. Rows with several labels cannot be read this way."
            for reader in readers
            if reader.ties
        )

    kind = "npy" if sha256() else "memory"
    table = Table(name, kind, titles, row_blocks, sha256, notices=notices, reduced=reduced)
    return table


def _as_names(values: Any) -> Any:
    """In a column that names or groups the rows, a tuple is one name and not a row of scores."""
    has_rows = (
        values.ndim > 1 and values.size > len(values)
        if hasattr(values, "ndim")
        else any(map(_is_row, values[:BLOCK_ROWS]))
    )
    return list(map(cell_text, values)) if has_rows else values


def _as_column(values: Any, place: str) -> Any:
    """A list, a tuple or a numpy array."""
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


class _ColumnReader:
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
        """The cells of the rows from `start` up to `stop`."""
        values = self._values[start:stop]
        try:
            if self._is_array:
                return self._array_cells(values)
            return list(map(cell_text if self._classes is None else self._best_of_row, values))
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
        self.ties += int(((scores == scores.max(axis=1)[:, None]).sum(axis=1) > 1).sum())
        best: list[str] = numpy.where(missing, "", scores.argmax(axis=1).astype(str)).tolist()
        return best

    def _best_of_row(self, row: Any) -> str:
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


def _is_row(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
