"""Pairs the examples of two models, and refuses files that are not of the same examples."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat, zip_longest

from pacbound.doubts import Doubt, Unknown
from pacbound.errors import FileError, quoted
from pacbound.examples import ONE, ZERO, Example
from pacbound.numerics.rounding import EXACT
from pacbound.readers.columns import squeezed
from pacbound.rows.paired_rows import (
    Rows,
    WithIds,
    id_names,
    kept_rows,
    only,
    order_column,
    quick_keys,
    refuse_repeated_ids,
    with_own_ids,
)
from pacbound.rows.part import ROWS_REMEMBERED, Graded, Part
from pacbound.rows.repeats import name_of
from pacbound.rows.stream import Examples

_SAME = "run both models on the same examples"
_UNMATCHED = Graded(None, "unmatched")


class Pairing:
    def __init__(self, new: Examples, baseline: Examples) -> None:
        self._new, self._baseline = new, baseline
        self._both = f"{new.name} and {baseline.name}"
        self._without_labels = new.reading.grading == "predictions"
        self._has_ids = self._has_questions = False
        self._check_alike(new.first_part(), baseline.first_part())
        self._counts: Counter[tuple[Graded, Graded]] = Counter()

    def differences(self) -> Iterator[tuple[Example, int]]:
        """The new model's loss less the baseline's, with how often each difference occurs."""
        ours, theirs = self.rows(self._new), self.rows(self._baseline)
        has_own_ids = id_names(self._baseline.first_part()) - id_names(self._new.first_part())
        if has_own_ids:
            theirs = map(with_own_ids, theirs)
        for rows, partners in self.matched(ours, theirs):
            carriers = [one for one in partners if isinstance(one, WithIds)] if has_own_ids else []
            self._watch_ids(rows, partners, carriers)
            if len(self._counts) > ROWS_REMEMBERED:
                yield from self._subtracted()
        yield from self._subtracted()

    def _subtracted(self) -> Iterator[tuple[Example, int]]:
        for pair, count in self._counts.items():
            if difference := _difference(*pair, self._without_labels):
                yield difference, count
        self._counts.clear()

    def _difference_at(
        self, ours: Sequence[Graded], theirs: Sequence[Graded], index: int
    ) -> Example | None:
        return _difference(ours[index], theirs[index], self._without_labels)

    def matched(
        self, ours: Iterator[Rows], theirs: Iterator[Rows]
    ) -> Iterator[tuple[Rows, list[Graded]]]:
        """The new model's rows, each with the baseline's row of the same example."""
        counts, done = self._counts, 0
        for rows, partners in (self._by_id if self._has_ids else self._by_position)(ours, theirs):
            known = len(counts)
            counts.update(zip(rows.graded, partners, strict=True))
            if any(map(self._mismatch, islice(reversed(counts), len(counts) - known))):
                raise self._mismatch_error(rows, partners, done)
            done += len(partners)
            yield rows, partners
        check_same_tasks(self._new, self._baseline)

    def notices(self) -> list[str]:
        notices, reading = [], self._new.reading
        if not self._has_ids and len(reading.model_columns) < 2:
            notices.append("Rows are paired by position. If their order may differ, give --id.")
        ours, theirs = (
            [p.table.sha256() for p in one.parts] for one in (self._new, self._baseline)
        )
        are_files = self._new.parts[0].table.format != "memory" and not reading.model_columns
        if are_files and ours == theirs:
            notices.append("The two files are identical, byte for byte. Check their names.")
        return notices

    def _check_alike(self, new: Part, baseline: Part) -> None:
        ours, theirs = new.table.log, baseline.table.log
        self._has_ids = "id" in new.roles or bool(ours and theirs)
        self._has_questions = bool(ours and theirs and ours.question and theirs.question)
        if (ours or theirs) and not self._has_ids:
            raise FileError(f"only one of {self._both} is a log; pair the rows with --id")
        check_same_metric(self._new, self._baseline)

    def rows(self, examples: Examples) -> Iterator[Rows]:
        for part in examples.each_part():
            if log := part.table.log:
                found = examples.logs.read(part, log)
                # A name alone can be matched with the id of a plain table.
                names = [key if self._has_questions else key._replace(question="") for key in found]
                keys = [key if key.slice or key.question else key.name for key in names]
                yield Rows(part, [Graded(example, "kept") for example in found.values()], keys)
                continue
            if self._has_ids:
                part.ids = [position for position in part.ids if position != part.roles["id"]]
            key = [part.roles["id"]] if self._has_ids else order_column(part)
            for block, cells in part.blocks([*part.ids, *key]):
                graded = part.graded(block)
                named = (
                    part.cells.keys(cells.pop(), na_is_key=True) if key else [None] * len(graded)
                )
                yield Rows(part, graded, named, cells, block._replace(columns=()))

    def _by_id(
        self, ours: Iterator[Rows], theirs: Iterator[Rows]
    ) -> Iterator[tuple[Rows, list[Graded]]]:
        waiting: dict[Hashable, Graded] = {}
        read: list[Rows] = []
        for rows in map(kept_rows, theirs):
            size, keys = len(waiting), quick_keys(rows.keys)
            waiting.update(zip(keys, rows.graded, strict=True))
            read.append(rows._replace(graded=(), keys=keys, ids=()))
            if len(waiting) - size < len(rows.keys) or "" in waiting:
                refuse_repeated_ids(read)
        unmatched: list[Rows] = []
        for rows in map(kept_rows, ours):
            size, keys = len(waiting), quick_keys(rows.keys)
            partners = list(map(waiting.pop, keys, repeat(_UNMATCHED)))
            if size - len(waiting) < len(partners):
                are_alone = [one is _UNMATCHED for one in partners]
                unmatched.append(only(rows._replace(keys=keys), are_alone))
            elif not unmatched:
                yield rows, partners
        if unmatched or waiting:
            # An id that the baseline has can be unmatched only if an earlier row took its partner.
            refuse_repeated_ids([*read, *unmatched])
            check_same_tasks(self._new, self._baseline)
            raise self._unmatched_error([key for one in unmatched for key in one.keys], [*waiting])

    def _unmatched_error(self, ours: list[Hashable], theirs: list[Hashable]) -> FileError:
        if shared := set(map(name_of, ours)) & set(map(name_of, theirs)):
            what = "question" if self._has_questions else "slice"
            return FileError(
                f"{self._both} differ in the {what} of id {quoted(min(shared))}; {_SAME}"
            )
        has, lacks = (self._new, self._baseline) if ours else (self._baseline, self._new)
        return FileError(
            f"{lacks.name} lacks {len(ours or theirs):,} of the ids in {has.name}, such as "
            f"{quoted(min(map(name_of, ours or theirs)))}; {_SAME}"
        )

    def _by_position(
        self, ours: Iterator[Rows], theirs: Iterator[Rows]
    ) -> Iterator[tuple[Rows, list[Graded]]]:
        remaining = chain.from_iterable(zip(one.graded, one.keys, strict=True) for one in theirs)
        done, short = 0, self._new.name
        firsts = self._new.parts[0], self._baseline.parts[0]
        names = [one.table.columns[i] for one in firsts for i in order_column(one)]
        is_checked = len(set(map(squeezed, names))) == 1
        for rows in ours:
            others = list(islice(remaining, len(rows.keys)))
            # A column of ids is not used unasked, but it can show that the orders differ.
            for key, (_, other) in zip(rows.keys, others, strict=False):
                done += 1
                if is_checked and key != other and None not in (key, other):
                    self._doubt_order(names[0], done)
                    is_checked = False
            if len(others) < len(rows.keys):
                short = self._baseline.name
                break
            yield rows, [graded for graded, _ in others]
        else:
            if next(remaining, None) is None:
                return
        raise FileError(f"{short} ends after {done:,} rows, before the other file does; {_SAME}")

    def _doubt_order(self, column: str, row: int) -> None:
        cause, fix = f"{self._both} differ in {column} at row {row:,}", f"add --id {column}"
        if squeezed(column) == "id":
            raise FileError(f"{cause}; {fix}")
        # Another kind of id may be one that each run gives out anew.
        self._new.parts[0].table.doubts.append(Doubt("row-order", cause, fix, Unknown()))

    def _mismatch(self, pair: tuple[Graded, Graded]) -> str | None:
        """What shows that two rows are not of the same example, if anything does."""
        ours, theirs = pair[0].example, pair[1].example
        if ours is None or theirs is None:
            return None if ours is theirs else "whether --where keeps {}"
        parts = {"label": (ours.label, theirs.label)}
        if ours.slice and theirs.slice:
            parts["slice"] = ", ".join(ours.slice), ", ".join(theirs.slice)
        if "cluster" in self._new.reading.columns:
            parts["cluster"] = ours.cluster, theirs.cluster
        for name, values in parts.items():
            if len(set(values) - {None}) > 1:
                return f"the {name} of {{}} ({' and '.join(map(quoted, values))})"
        return None

    def _mismatch_error(self, rows: Rows, partners: list[Graded], done: int) -> FileError:
        mismatches = enumerate(map(self._mismatch, zip(rows.graded, partners, strict=True)))
        index, what = next((index, what) for index, what in mismatches if what)
        where, fix = f"row {done + index + 1:,}", f"pair them with --id, or {_SAME}"
        if self._has_ids:
            where, fix = f"id {quoted(name_of(rows.keys[index]))}", _SAME
        return FileError(f"{self._both} differ in {what.replace('{}', where, 1)}; {fix}")

    def _watch_ids(self, rows: Rows, partners: list[Graded], carriers: list[WithIds]) -> None:
        watched = [(self._new, rows.part, rows.ids)]
        if carriers:
            ids = list(zip_longest(*(one.ids for one in carriers), fillvalue=""))
            watched.append((self._baseline, carriers[0].part, ids))
        for side, part, cells in watched:
            if cells and len(cells) == len(part.ids):
                example_at = partial(self._difference_at, rows.graded, partners)
                side.repeats.add(part, cells, rows.slices(), example_at)


def check_same_metric(new: Examples, baseline: Examples) -> None:
    ours, theirs = new.first_part(), baseline.first_part()
    are_logs = ours.table.log and theirs.table.log and len(new.reading.model_columns) < 2
    if are_logs and ours.result_column() != theirs.result_column():
        raise FileError(f"{new.name} and {baseline.name} have different metrics; use --score")


def check_same_tasks(new: Examples, baseline: Examples) -> None:
    """Of the logs that have been read."""
    ours, theirs = (
        {part.table.log.task for part in one.parts if part.table.log and part.table.log.task}
        for one in (new, baseline)
    )
    if ours and theirs and ours != theirs:
        raise FileError(
            f"only one of {new.name} and {baseline.name} is a log of the task "
            f"{quoted(min(ours ^ theirs))}; run both models on the same tasks"
        )


def _difference(new: Graded, baseline: Graded, without_labels: bool) -> Example | None:
    ours, theirs = new.example, baseline.example
    if ours is None or theirs is None:
        return None
    worst, best = EXACT.subtract(ours.worst, theirs.best), EXACT.subtract(ours.best, theirs.worst)
    if without_labels:  # The most that the loss can have risen is whether the two disagree.
        is_known = None not in (ours.prediction, theirs.prediction)
        best = ONE if is_known and ours.prediction != theirs.prediction else ZERO
        worst, ours = best if is_known else ONE, ours._replace(prediction=None)
    return ours._replace(
        worst=worst,
        best=best,
        baseline=(theirs.worst, theirs.best),
        dropped=ours.dropped or theirs.dropped,
        doubted=ours.doubted or theirs.doubted,
    )
