"""One model's rows as they are paired, with the ids that pair them."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import compress
from typing import NamedTuple, cast

from pacbound.errors import FileError, quoted
from pacbound.examples import Slice
from pacbound.readers.columns import ID_NAMES, positions_named, squeezed
from pacbound.readers.table import RowBlock
from pacbound.rows.part import Graded, Part
from pacbound.rows.repeats import name_of

_WHOLE = re.compile("[1-9][0-9]{0,17}")
_HAS_WHOLE = re.compile(f",{_WHOLE.pattern},")
_ALL_WHOLE = re.compile(f"(?:,{_WHOLE.pattern})*,")


class Rows(NamedTuple):
    """Consecutive rows of one model, as columns."""

    part: Part
    graded: Sequence[Graded]
    #: What pairs them. If that is their position, these are their cells in any column of ids.
    keys: Sequence[Hashable]
    #: The cells of the part's other columns of ids.
    ids: Sequence[Sequence[str]] = ()
    #: Says where each stands in a plain table.
    block: RowBlock | None = None

    def slices(self) -> list[Slice | str] | None:
        """Each row's slice, or why it is left out. None if all are kept, in no slice."""
        if not self.part.selector.positions:
            return None
        return [one.example.slice if one.example else one.mark for one in self.graded]


class WithIds(Graded):
    """A baseline's row that carries its ids, where the new model's file lacks such columns."""

    def __init__(self, graded: Graded, part: Part, ids: Sequence[str]) -> None:
        super().__init__(graded.example, graded.mark)
        self.part, self.ids = part, ids


def with_own_ids(rows: Rows) -> Rows:
    pairs = zip(rows.graded, *rows.ids, strict=True)
    return rows._replace(graded=[WithIds(graded, rows.part, ids) for graded, *ids in pairs])


def order_column(part: Part) -> list[int]:
    """The column, if there is one, that shows the order of the examples."""
    named = positions_named(part.table, ["id"])
    return (named or positions_named(part.table, ID_NAMES - {"uid", "uuid"}))[:1]


def id_names(part: Part) -> set[str]:
    return {squeezed(part.table.columns[position]) for position in part.ids}


def kept_rows(rows: Rows) -> Rows:
    """Without the rows that the filters leave out."""
    if not rows.part.selector.filters:
        return rows
    return only(rows, [one.example is not None for one in rows.graded])


def only(rows: Rows, chosen: Sequence[bool]) -> Rows:
    ids = [list(compress(column, chosen)) for column in rows.ids]
    block = rows.block and rows.block._replace(numbers=[*compress(rows.block.numbers, chosen)])
    graded, keys = list(compress(rows.graded, chosen)), list(compress(rows.keys, chosen))
    return Rows(rows.part, graded, keys, ids, block)


def quick_keys(keys: Sequence[Hashable]) -> Sequence[Hashable]:
    """Keys that spell a positive whole number become one, which a large dict finds faster."""
    with suppress(TypeError):  # Raised for the keys of a log, which need not be text.
        texts = cast(Sequence[str], keys)
        line = ",".join(["", *texts, ""])
        if not _HAS_WHOLE.search(line):
            return keys
        if line.count(",") == len(keys) + 1 and _ALL_WHOLE.fullmatch(line):
            return list(map(int, texts))
    return [int(key) if isinstance(key, str) and _WHOLE.fullmatch(key) else key for key in keys]


def refuse_repeated_ids(read: Sequence[Rows]) -> None:
    seen: set[Hashable] = set()
    for rows in read:
        for index, key in enumerate(rows.keys):
            if not key or key in seen:
                where = rows.part.table.name + (
                    f", {rows.block.place(index)}" if rows.block else ""
                )
                problem = f"the id {quoted(name_of(key))} is repeated" if key else "the id is empty"
                raise FileError(f"{where}: {problem}; give each row an id of its own")
            seen.add(key)
