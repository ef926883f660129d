"""Pairs the examples of two files, and refuses files that are not of the same examples."""

from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from pacbound.errors import FileError, quoted
from pacbound.numerics.rounding import EXACT
from pacbound.readers.columns import positions_named
from pacbound.workflows.files.examples import examples_by_id, examples_of_log
from pacbound.workflows.files.results import Outcome, Results

Pair = tuple[Outcome, Outcome]

_PAIRS_REMEMBERED = 30_000


def has_ids(results: Results) -> bool:
    return bool(results.table.log) or "id" in results.roles


def differences(new: Results, baseline: Results) -> Iterator[tuple[Outcome, int]]:
    """The new model's loss less the baseline's, with how often each difference occurs."""
    if has_ids(new) != has_ids(baseline):
        raise FileError(f"only one of {_both(new, baseline)} is a log; pair the rows with --id")
    counts: Counter[Pair] = Counter()
    for name, pair in (_by_id if has_ids(new) else _by_position)(new, baseline):
        if pair not in counts:
            if len(counts) > _PAIRS_REMEMBERED:
                yield from _subtracted(counts)
            _check_same_example(new, baseline, name, pair)
        counts[pair] += 1
    yield from _subtracted(counts)


def _subtracted(counts: Counter[Pair]) -> Iterator[tuple[Outcome, int]]:
    for (ours, theirs), count in counts.items():
        worst, best = (
            EXACT.subtract(ours.worst, theirs.best),
            EXACT.subtract(ours.best, theirs.worst),
        )
        yield ours._replace(worst=worst, best=best, dropped=ours.dropped or theirs.dropped), count
    counts.clear()


def _by_id(new: Results, baseline: Results) -> Iterator[tuple[str | int, Pair]]:
    ours, theirs = (
        examples_of_log(results, results.table.log)
        if results.table.log
        else examples_by_id(results)
        for results in (new, baseline)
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
    return ((key, (outcome, theirs[key])) for key, outcome in ours.items())


def _by_position(new: Results, baseline: Results) -> Iterator[tuple[str | int, Pair]]:
    # A column named id is not used unasked, but it can show that the orders differ.
    ids = [positions_named(results.table, ["id"])[:1] for results in (new, baseline)]
    rows = zip_longest(new.each(ids[0] * len(ids[1])), baseline.each(ids[1] * len(ids[0])))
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


def _check_same_example(new: Results, baseline: Results, name: str | int, pair: Pair) -> None:
    for part in ("label", "slice", "cluster"):
        ours, theirs = (getattr(outcome, part) for outcome in pair)
        if ours != theirs and None not in (ours, theirs):
            where = f"row {name:,}" if isinstance(name, int) else f"id {quoted(name)}"
            fix = "pair them with --id, or " * isinstance(name, int)
            raise FileError(
                f"{_both(new, baseline)} differ in the {part} of {where} ({quoted(ours)} and "
                f"{quoted(theirs)}); {fix}run both models on the same examples"
            )


def _both(new: Results, baseline: Results) -> str:
    return f"{new.table.name} and {baseline.table.name}"
