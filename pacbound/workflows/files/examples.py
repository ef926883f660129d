"""Gives each example of a log or a comparison its identity, and averages its repeats."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from pacbound.errors import FileError, quoted
from pacbound.numerics.rounding import EXACT
from pacbound.readers.columns import listing
from pacbound.readers.table import Log
from pacbound.workflows.files.grading import FINE
from pacbound.workflows.files.results import Outcome, Results


def examples_by_id(results: Results) -> dict[str, Outcome]:
    """The rows of a plain table by their --id."""
    table, position = results.table, results.roles["id"]
    examples: dict[str, Outcome] = {}
    for outcome, (cell,), batch, index in results.each([position]):
        if outcome is None:
            continue
        key = results.cells.key(cell)
        if not key or key in examples:
            where = f"{table.name}, {batch.place(index)}, column {quoted(table.columns[position])}"
            problem = f"the id {quoted(cell)} is repeated" if key else "the id is empty"
            raise FileError(f"{where}: {problem}; give each row an id of its own")
        examples[key] = outcome
    return examples


def examples_of_log(results: Results, log: Log) -> dict[str, Outcome]:
    """One outcome for each example of a log, in each slice that the example has rows in."""
    table, roles = results.table, results.roles
    naming = [roles["id"]] if "id" in roles else list(map(table.columns.index, log.example))
    variants = list(map(table.columns.index, log.variants))
    repeat = [table.columns.index(log.repeat_column)] if log.repeat_column else []
    must_differ = bool(repeat) or not log.repeats
    # The right answer shows whether two logs are of the same task.
    target = [table.columns.index("target")] if "target" in table.columns else []
    seen: set[tuple[str, ...]] = set()
    groups: dict[str, list[Outcome]] = defaultdict(list)
    for outcome, cells, batch, index in results.each(naming + variants + repeat + target):
        if outcome is None:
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
        label = cells[-1].strip() if target else outcome.label
        cluster = name if outcome.cluster is None else outcome.cluster
        within = "" if outcome.slice is None else f" in {outcome.slice!r}"
        groups[name + within].append(outcome._replace(cluster=cluster, label=label))
    for offset, position in enumerate(variants, len(naming)):
        values, column = sorted({keys[offset] for keys in seen}), table.columns[position]
        if len(values) > 1 and position != roles.get("by"):
            raise FileError(
                f"{table.name} holds several values of {column} ({listing(values)}); "
                f"choose one with --where {column}=VALUE, or bound each with --by {column}"
            )
    return {name: _averaged(table.name, name, repeats) for name, repeats in groups.items()}


def _averaged(file: str, name: str, repeats: Sequence[Outcome]) -> Outcome:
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
