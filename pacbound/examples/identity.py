"""Gives each example of a log or a comparison its identity, and averages its repeats."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

from pacbound.errors import FileError, quoted
from pacbound.examples.example import FINE, Counted, Example
from pacbound.examples.stream import Examples
from pacbound.numerics.rounding import EXACT
from pacbound.readers.columns import listing
from pacbound.readers.table import Log


def counted(examples: Examples) -> Iterator[Counted]:
    """The examples of one table, in no particular order."""
    if log := examples.table.log:
        return ((example, 1) for example in examples_of_log(examples, log).values())
    return examples.counted()


def examples_by_id(examples: Examples) -> dict[str, Example]:
    """The rows of a plain table by their --id."""
    table, position = examples.table, examples.roles["id"]
    by_id: dict[str, Example] = {}
    for example, (cell,), batch, index in examples.in_order([position]):
        if example is None:
            continue
        key = examples.cells.key(cell)
        if not key or key in by_id:
            where = f"{table.name}, {batch.place(index)}, column {quoted(table.columns[position])}"
            problem = f"the id {quoted(cell)} is repeated" if key else "the id is empty"
            raise FileError(f"{where}: {problem}; give each row an id of its own")
        by_id[key] = example
    return by_id


def examples_of_log(examples: Examples, log: Log) -> dict[str, Example]:
    """The examples of a log, each once for every slice that it has rows in."""
    table, roles = examples.table, examples.roles
    naming = [roles["id"]] if "id" in roles else list(map(table.columns.index, log.example))
    variants = list(map(table.columns.index, log.variants))
    repeat = [table.columns.index(log.repeat_column)] if log.repeat_column else []
    must_differ = bool(repeat) or not log.repeats
    # The right answer shows whether two logs are of the same task.
    target = [table.columns.index("target")] if "target" in table.columns else []
    seen: set[tuple[str, ...]] = set()
    groups: dict[str, list[Example]] = defaultdict(list)
    for example, cells, batch, index in examples.in_order(naming + variants + repeat + target):
        if example is None:
            continue
        keys = tuple(cell.strip() for cell in cells[: len(cells) - len(target)])
        name = keys[0] if len(naming) == 1 else str(keys[: len(naming)])
        if not name.strip() or (must_differ and keys in seen):
            column = " and ".join(table.columns[i] for i in naming)
            problem = f"{quoted(name)} is repeated" if name.strip() else "is empty"
            raise FileError(
                f"{table.name}, {batch.place(index)}: the {column} {problem}; "
                "give the log of one run of one task, with one row for each example"
            )
        seen.add(keys)
        label = cells[-1].strip() if target else example.label
        cluster = name if example.cluster is None else example.cluster
        within = "" if example.slice is None else f" in {example.slice!r}"
        groups[name + within].append(example._replace(cluster=cluster, label=label))
    for offset, position in enumerate(variants, len(naming)):
        values, column = sorted({keys[offset] for keys in seen}), table.columns[position]
        if len(values) > 1 and position != roles.get("by"):
            raise FileError(
                f"{table.name} holds several values of {column} ({listing(values)}); "
                f"choose one with --where {column}=VALUE, or bound each with --by {column}"
            )
    return {name: _averaged(table.name, name, repeats) for name, repeats in groups.items()}


def _averaged(file: str, name: str, repeats: Sequence[Example]) -> Example:
    if len({repeat.cluster for repeat in repeats}) > 1:
        raise FileError(
            f"{file}: the repeats of {quoted(name)} differ in --cluster; drop that flag"
        )
    kept = [repeat for repeat in repeats if not repeat.dropped]
    if len(kept) < 2:
        return (kept or repeats)[0]
    return kept[0]._replace(
        worst=FINE.divide(reduce(EXACT.add, (repeat.worst for repeat in kept)), len(kept)),
        best=FINE.divide(reduce(EXACT.add, (repeat.best for repeat in kept)), len(kept)),
    )
