"""What shows that two models' rows are of the same example."""

import re
from array import array
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, NamedTuple, cast

import msgspec

from pacbound.errors import FileError, quoted
from pacbound.messages import Setting
from pacbound.readers.columns import ID_NAMES, positions_named
from pacbound.rows.block import NO_CELLS, Block
from pacbound.rows.logs import Identity
from pacbound.rows.result_file import ResultFile
from pacbound.rows.result_files import ResultFiles

_WHOLE = re.compile("0|[1-9][0-9]{0,17}")
_HAS_WHOLE = re.compile(f",(?:{_WHOLE.pattern}),")
_NUMBERS = msgspec.json.Decoder(list[Annotated[int, msgspec.Meta(lt=10**18)]])
_OWN_ID = "give each row an id of its own"


class RepeatedIdError(FileError):
    """An id cannot pair rows, as it is empty or comes twice."""


class KeyedRows(NamedTuple):
    """Some rows' keys, with where the rows stand. Those of a log have no numbers."""

    file: str
    keys: Sequence[Hashable]
    unit: str
    numbers: Sequence[int]


def keyed_blocks(model: ResultFiles, by_id: bool, has_questions: bool) -> Iterator[Block]:
    """Yield a model's blocks with their pairing keys.

    With `by_id`, rows that the filters leave out need no partner, and are dropped here. Without
    it, the keys are those of any column that shows the order of the examples.
    """
    for file in model.each_file():
        if log := file.table.log:
            for block in model.logs.blocks(file, log):
                identities = cast(Sequence[Identity], block.pairing_keys)
                keys = [_key_of(identity, has_questions) for identity in identities]
                yield block._replace(ids=(), pairing_keys=keys)
            continue
        if by_id and "count" not in file.roles:  # A count above 1 repeats its row's id.
            file.id_columns.leave_out(file.roles["id"])
        key = [file.roles["id"]] if by_id else order_column(file)
        for block in file.blocks(key):
            cells = [block.cells[position] for position in key]
            block = block._replace(cells=NO_CELLS)
            if cells:
                block = block._replace(
                    pairing_keys=file.reader.cells.keys(cells[0], na_is_key=True)
                )
            if by_id and file.reader.selector.filters:
                block = block.take(block.kept_rows())
            if block.size:
                yield block


def _key_of(identity: Identity, has_questions: bool) -> Hashable:
    """A name alone can be matched with the id of a plain table."""
    if not has_questions:
        identity = identity._replace(question="")
    return identity if identity.slice or identity.question else identity.name


def name_of(key: Hashable) -> str:
    """Return the id itself, without the slice or digest that it was joined with."""
    return key.name if isinstance(key, Identity) else str(key)


def order_column(file: ResultFile) -> list[int]:
    """Return the column, if there is one, that shows the order of the examples."""
    named = positions_named(file.table, ["id"])
    return (named or positions_named(file.table, ID_NAMES - {"uid", "uuid"}))[:1]


def quick_keys(keys: Sequence[Hashable]) -> Sequence[Hashable]:
    """Return keys that spell whole numbers as such, and as an array if all do. That is faster."""
    with suppress(TypeError):  # Raised for the keys of a log, which need not be text.
        line = ",".join(cast(Sequence[str], keys))
        if not _HAS_WHOLE.search(f",{line},"):
            return keys
        with suppress(msgspec.DecodeError):
            numbers = _NUMBERS.decode(f"[{line}]")
            if len(numbers) == len(keys) and line.encode().translate(None, b",").isdigit():
                return array("q", numbers)
    return [int(key) if isinstance(key, str) and _WHOLE.fullmatch(key) else key for key in keys]


def refuse_repeated_ids(read: Sequence[KeyedRows]) -> None:
    """Refuse the first id that is empty or has come before, if there is one."""
    seen: set[Hashable] = set()
    for rows in read:
        for index, key in enumerate(rows.keys):
            if key == "" or key in seen:
                place = f", {rows.unit} {rows.numbers[index]}" if rows.numbers else ""
                if key == "":
                    raise RepeatedIdError(f"{rows.file}{place}: the id is empty; {_OWN_ID}")
                raise RepeatedIdError(
                    f"{rows.file}{place}: the id {quoted(name_of(key))} is repeated; if those rows "
                    "are repeats of one example, name that column with ",
                    Setting("cluster"),
                    f", and else {_OWN_ID}",
                )
            seen.add(key)


def check_same_metric(new: ResultFiles, baseline: ResultFiles) -> None:
    """Refuse two logs whose results are different metrics."""
    ours, theirs = new.first_file(), baseline.first_file()
    are_logs = ours.table.log and theirs.table.log and len(new.options.model_columns) < 2
    if are_logs and ours.result_column() != theirs.result_column():
        problem = f"{new.name} and {baseline.name} have different metrics"
        raise FileError(f"{problem}; use ", Setting("score"))


def check_same_tasks(new: ResultFiles, baseline: ResultFiles) -> None:
    """Refuse logs of different tasks, among those that have been read."""
    ours, theirs = _tasks(new), _tasks(baseline)
    if ours and theirs and ours != theirs:
        raise FileError(
            f"only one of {new.name} and {baseline.name} is a log of the task "
            f"{quoted(min(ours ^ theirs))}; run both models on the same tasks"
        )


def _tasks(model: ResultFiles) -> set[str]:
    logs = [file.table.log for file in model.files]
    return {log.task for log in logs if log and log.task}
