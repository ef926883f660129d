"""Splits a table that holds several models into one for each. It is read once, and then held."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pacbound.doubts import Doubt, Unknown
from pacbound.errors import FileError, InputError, quoted
from pacbound.examples import Reading, Role
from pacbound.readers.cells import Cells
from pacbound.readers.columns import ID_NAMES, listing, position_of, positions_named
from pacbound.readers.table import RowBlock, Table
from pacbound.rows.identity import log_columns
from pacbound.rows.part import Part
from pacbound.rows.roles import PLAIN_NAMES
from pacbound.rows.stream import Examples


class _Held(NamedTuple):
    """A file's rows in the columns at `positions`, which begin with those of the models."""

    table: Table
    positions: Sequence[int]
    blocks: Sequence[RowBlock]

    def view(self, blocks: Sequence[RowBlock]) -> Table:
        """The table with only these of its rows."""

        def row_blocks(wanted: Sequence[int]) -> Iterator[RowBlock]:
            places = list(map(self.positions.index, wanted))
            return (one._replace(columns=[one.columns[i] for i in places]) for one in blocks)

        withheld = _size(self.blocks) - _size(blocks)
        return replace(self.table, row_blocks=row_blocks, withheld=withheld)


def in_columns(whole: Examples, role: Role) -> dict[str, Examples]:
    """Each of the reading's `model_columns` holds a model's results, in this role."""
    files, reading = _hold(whole, "--models"), whole.reading
    for table, *_ in files if role == "score" else ():
        if found := positions_named(table, PLAIN_NAMES["label"]):
            label = table.columns[found[0]]
            cause = f"{table.name} has a column {quoted(label)}, but the models were read as scores"
            fix = f"if they are predictions, add --label {label}"
            table.doubts.append(Doubt("unused-labels", cause, fix, Unknown()))
    tables = [file.view(file.blocks) for file in files]
    return {
        name: _side(whole, name, tables, reading._replace(columns={**reading.columns, role: name}))
        for name in reading.model_columns
    }


def in_rows(whole: Examples, names: Sequence[str]) -> dict[str, Examples]:
    """The reading's one model column says whose row it is. Without names, all are taken."""
    files = _hold(whole, "--model-column")
    by_model = [_by_model(file, Cells(na=whole.reading.na)) for file in files]
    found = list({name: None for one in by_model for name in one})
    if absent := [name for name in names if name not in found]:
        raise FileError(
            f"{whole.name} has no rows of the model {quoted(absent[0])}; it has {listing(found)}"
        )
    return {
        name: _side(
            whole,
            name,
            [file.view(one.get(name, ())) for file, one in zip(files, by_model, strict=True)],
            whole.reading,
        )
        for name in names or found
    }


def _hold(whole: Examples, flag: str) -> list[_Held]:
    files = []
    for part in whole.unchecked_parts():
        table = part.table
        models = [position_of(table, name, flag) for name in whole.reading.model_columns]
        if len(set(models)) < len(models) or (
            flag == "--models" and part.roles.get("label") in models
        ):
            raise InputError("--models names one column twice, or the labels; name each model once")
        if flag == "--model-column":
            table.grouping.update(models)
        positions = list(dict.fromkeys([*models, *_needed(part)]))
        files.append(_Held(table, positions, list(table.row_blocks(positions))))
    return files


def _needed(part: Part) -> list[int]:
    table = part.table
    of_log = map(table.columns.index, log_columns(part, table.log)[1] if table.log else ())
    ids = positions_named(table, [*ID_NAMES, "dochash"])
    return [*part.positions, *part.roles.values(), *ids, *of_log]


def _by_model(file: _Held, cells: Cells) -> dict[str, list[RowBlock]]:
    """Names are compared as text, since 3.1 and 3.10 are two versions."""
    blocks: dict[str, list[RowBlock]] = defaultdict(list)
    for block in file.blocks:
        rows: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(map(str.strip, block.columns[0])):
            rows[name].append(index)
        for missing in filter(cells.is_missing, rows):
            place = f"{file.table.name}, {block.place(rows[missing][0])}"
            raise FileError(f"{place} names no model in the column of --model-column; fill it in")
        for name, indices in rows.items():
            blocks[name].append(block.only(indices))
    return blocks


def _side(whole: Examples, name: str, tables: Sequence[Table], reading: Reading) -> Examples:
    openers = [partial(_opened, table) for table in tables]
    side = Examples(f"the model {quoted(name)}", openers, reading)
    side.own_notices += whole.own_notices
    return side


@contextmanager
def _opened(table: Table) -> Iterator[Table]:
    yield table


def _size(blocks: Sequence[RowBlock]) -> int:
    return sum(len(block.numbers) for block in blocks)
