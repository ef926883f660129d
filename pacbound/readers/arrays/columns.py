"""Arrays as columns, from .npy files or from memory. Plain sequences never import numpy."""

import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pacbound.errors import FileError, quoted
from pacbound.readers.arrays.column_cells import Column, as_array
from pacbound.readers.columns import squeezed
from pacbound.readers.digests import with_digest
from pacbound.readers.files import signatures
from pacbound.readers.files.source import Source, open_source, refusing_damage
from pacbound.readers.frames.layout import index_columns, names_examples
from pacbound.readers.frames.typed_columns import typed_column
from pacbound.readers.objects.values import cell_text
from pacbound.readers.table import BLOCK_ROWS, RowBlock, Table, no_digest
from pacbound.truths import means_right

if TYPE_CHECKING:
    from numpy.typing import NDArray

_BLOCK_CELLS = 2**15


def read_npy(source: Source) -> "NDArray[Any]":
    """Return the array in an open .npy file, or refuse it. Pickled objects are never loaded."""
    import numpy

    name = source.name
    if not source.head.startswith(signatures.NPY):
        signatures.refuse_unsupported(name, source.head)
        is_zip = source.head.startswith(signatures.ZIP)
        kind = "a zip or .npz archive" if is_zip else "something else"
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
    """Return a table with a column for each path, sequence or array, or refuse them.

    Scores of the shape (n, classes) give their arg max.

    The digest is that of each file in turn, with a space between them.

    >>> table = table_of_arrays({"label": [1, 0], "scores": [[0.2, 0.8], [0.4, 0.6]]}, "data")
    >>> next(table.row_blocks([0, 1])).rows
    [('1', '1'), ('0', '1')]
    """
    columns = []
    digests = []
    for title, values in arrays.items():
        if isinstance(values, str | os.PathLike):
            with open_source(values) as source:
                columns.append((title, read_npy(source)))
                digests.append(source.sha256())
        else:
            columns.append((title, values))
    # Arrays with names in brackets stand beside a table, and that one names the rows.
    is_alone = not any(title.startswith("(") for title in arrays)
    index = index_columns(arrays.values(), arrays) if is_alone else []
    ids = [(title, level) for title, level in index if names_examples(title)]
    table = table_with_index(columns, ids, name, sha256=lambda: " ".join(digests) or None)
    return table if len(digests) == len(columns) else with_digest(table)


def table_of_one_array(
    array: Any,
    name: str,
    sha256: Callable[[], str | None] = no_digest,
    index: Sequence[tuple[str, Any]] = (),
) -> Table:
    """Return the table of an array's fields, of its columns, or of one column named value.

    An array of any other shape is refused.
    """
    if index or typed_column(array) is not None:
        table = table_with_index([("value", array)], index, name, sha256=sha256)
        table.holds_truths = means_right(array)
        return table
    is_right = means_right(array)
    array = as_array(array, name)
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


def table_with_index(
    columns: Sequence[tuple[object, Any]],
    index: Sequence[tuple[str, Any]],
    name: str,
    wanted: Collection[str] = (),
    sha256: Callable[[], str | None] = no_digest,
) -> Table:
    """Return the table of these columns, followed by these levels of a pandas index."""
    table = table_of_columns([*columns, *index], name, sha256)
    table.index_positions.update(range(len(columns), len(table.columns)))
    leave_ids_undigested(table, table.index_positions, wanted)
    return table


def leave_ids_undigested(table: Table, positions: Iterable[int], wanted: Collection[str]) -> None:
    """Keep the ids among these columns out of the digest, unless they are wanted.

    Stored digests cover no index and no field of a struct, and a mere check must not change them.
    """
    named = set(map(squeezed, wanted))
    for position in positions:
        title = table.columns[position]
        if names_examples(title) and squeezed(title) not in named:
            table.undigested.add(position)


def table_of_columns(
    named: Sequence[tuple[object, Any]], name: str, sha256: Callable[[], str | None] = no_digest
) -> Table:
    """Return the table of these columns, whose names may repeat. Refuse unequal lengths."""
    titles = [cell_text(title).strip() for title, _ in named]
    places = [f"{name}, column {quoted(title)}" for title in titles]
    columns = [Column(values, place) for (_, values), place in zip(named, places, strict=True)]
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
        readers = [columns[position].reader(position in table.grouping) for position in positions]
        step = max(BLOCK_ROWS, _BLOCK_CELLS // max(len(positions), 1))
        for start in range(0, length, step):
            stop = min(start + step, length)
            cells = [reader.cells(start, stop) for reader in readers]
            yield RowBlock(cells, "row", range(start + 1, stop + 1))
        for position, reader in zip(positions, readers, strict=True):
            if reader.reduces:
                reduced[position] = reader.ties
        notices.extend(
            f"{reader.place}: in {reader.ties:,} row(s) several classes share the highest "
            "score, and the first was taken. Rows with several labels cannot be read this way."
            for reader in readers
            if reader.ties
        )

    kind = "npy" if sha256() else "memory"
    table = Table(name, kind, titles, row_blocks, sha256, notices=notices, reduced=reduced)
    return table
