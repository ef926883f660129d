"""Pairs the examples of two files, and refuses files that are not of the same examples."""

from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from pacbound.errors import FileError, quoted
from pacbound.examples.example import Example
from pacbound.examples.identity import examples_by_id, examples_of_log
from pacbound.examples.stream import Examples
from pacbound.numerics.rounding import EXACT
from pacbound.readers.columns import positions_named

Pair = tuple[Example, Example]

_PAIRS_REMEMBERED = 30_000


def has_ids(examples: Examples) -> bool:
    return bool(examples.table.log) or "id" in examples.roles


def differences(new: Examples, baseline: Examples) -> Iterator[tuple[Example, int]]:
    """The new model's loss less the baseline's, with how often each difference occurs."""
    if has_ids(new) != has_ids(baseline):
        raise FileError(f"only one of {_both(new, baseline)} is a log; pair the rows with --id")
    metrics = {one.table.columns[one.roles[one.kind]] for one in (new, baseline)}
    if new.table.log and baseline.table.log and len(metrics) > 1:
        raise FileError(f"{_both(new, baseline)} have different metrics; use --score")
    counts: Counter[Pair] = Counter()
    for name, pair in (_by_id if has_ids(new) else _by_position)(new, baseline):
        if pair not in counts:
            if len(counts) > _PAIRS_REMEMBERED:
                yield from _subtracted(counts)
            _check_same_example(new, baseline, name, pair)
        counts[pair] += 1
    yield from _subtracted(counts)


def _subtracted(counts: Counter[Pair]) -> Iterator[tuple[Example, int]]:
    for (ours, theirs), count in counts.items():
        worst, best = (
            EXACT.subtract(ours.worst, theirs.best),
            EXACT.subtract(ours.best, theirs.worst),
        )
        yield ours._replace(worst=worst, best=best, dropped=ours.dropped or theirs.dropped), count
    counts.clear()


def _by_id(new: Examples, baseline: Examples) -> Iterator[tuple[str | int, Pair]]:
    ours, theirs = (
        examples_of_log(examples, examples.table.log)
        if examples.table.log
        else examples_by_id(examples)
        for examples in (new, baseline)
    )
    for has, lacks, extra in (
        (new, baseline, ours.keys() - theirs.keys()),
        (baseline, new, theirs.keys() - ours.keys()),
    ):
        if extra:
            raise FileError(
                f"{lacks.table.name} lacks {len(extra):,} of the ids in {has.table.name}, such as "
                f"{quoted(min(extra))}; run both models on the same examples"
            )
    return ((key, (example, theirs[key])) for key, example in ours.items())


def _by_position(new: Examples, baseline: Examples) -> Iterator[tuple[str | int, Pair]]:
    # A column named id is not used unasked, but it can show that the orders differ.
    ids = [positions_named(examples.table, ["id"])[:1] for examples in (new, baseline)]
    ids = ids if all(ids) else [[], []]
    rows = zip_longest(new.in_order(ids[0]), baseline.in_order(ids[1]))
    for number, (ours, theirs) in enumerate(rows, 1):
        if ours is None or theirs is None:
            short = (new if ours is None else baseline).table.name
            raise FileError(
                f"{short} ends after {number - 1:,} rows, before the other file does; "
                "run both models on the same examples"
            )
        if ours[1] != theirs[1] and new.cells.key(ours[1][0]) != baseline.cells.key(theirs[1][0]):
            raise FileError(f"{_both(new, baseline)} differ in id at row {number:,}; add --id id")
        if (ours[0] is None) != (theirs[0] is None):
            raise FileError(
                f"--where keeps row {number:,} in only one of {_both(new, baseline)}; "
                "filter on a column that they share"
            )
        if ours[0] and theirs[0]:
            yield number, (ours[0], theirs[0])


def _check_same_example(new: Examples, baseline: Examples, name: str | int, pair: Pair) -> None:
    parts = [(example.label, example.slice, example.cluster) for example in pair]
    for part, ours, theirs in zip(("label", "slice", "cluster"), *parts, strict=True):
        if ours != theirs and None not in (ours, theirs):
            where = f"row {name:,}" if isinstance(name, int) else f"id {quoted(name)}"
            fix = "pair them with --id, or " if isinstance(name, int) else ""
            raise FileError(
                f"{_both(new, baseline)} differ in the {part} of {where} ({quoted(ours)} and "
                f"{quoted(theirs)}); {fix}run both models on the same examples"
            )


def _both(new: Examples, baseline: Examples) -> str:
    return f"{new.table.name} and {baseline.table.name}"


def pairing_notices(new: Examples, baseline: Examples) -> list[str]:
    notices = []
    if not has_ids(new):
        notices.append("Rows are paired by position. If their order may differ, give --id.")
    if new.table.sha256() and new.table.sha256() == baseline.table.sha256():
        notices.append("The two files are identical, byte for byte. Check their names.")
    return notices
