"""Watches the ids of the examples, in flat memory, for any that come twice within a slice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

from pacbound.doubts import Doubt, Unknown, repeats_cause
from pacbound.errors import quoted
from pacbound.examples import Example, Slice
from pacbound.readers.columns import ID_NAMES, positions_named, squeezed
from pacbound.rows.part import Part

#: The first so many ids are held, and every later row is tested against them.
IDS_HELD = 100_000

#: Text, or a tuple that ends in it. It is empty for a row that has none, or that was left out.
Id = str | tuple[object, ...]
#: The example in a row of some block. It is worked out only for rows whose id repeats.
ExampleAt = Callable[[int], Example | None]


class Repeated(NamedTuple):
    """The examples that share their id in one column."""

    doubt: Doubt
    #: For each such id, its examples with how often they occur.
    groups: Sequence[Sequence[tuple[Example, int]]]
    #: The rows for each id, where not all ids were held. The others may repeat as often.
    rows_per_id: float


class Ids:
    """The ids in one column, across all files."""

    def __init__(
        self, column: str, may_number_attempts: bool, are_attempts: bool, are_models: bool
    ) -> None:
        self._are_models = are_models
        self._column, self._may_number_attempts = column, may_number_attempts
        self._are_attempts = are_attempts
        self._held: set[Id] = set()
        self._first: list[tuple[Sequence[Id], ExampleAt]] = []
        self._again: dict[Id, Counter[Example]] = defaultdict(Counter)
        self._is_full, self._last = False, ""
        self._files: dict[str, None] = {}

    def add(self, ids: Sequence[Id], example_at: ExampleAt, file: str) -> None:
        held = self._held
        if len(held) >= IDS_HELD and not self._is_full:
            self._is_full = True
            if set(map(type, held)) == {str}:
                self._last = str(max(zip(map(len, held), held, strict=True))[1])
        is_new = self._are_past_all_held(ids) or held.isdisjoint(ids)
        if is_new and self._is_full:
            return
        if is_new and len(fresh := set(filter(None, ids))) == sum(map(bool, ids)):
            held |= fresh
            self._first += [(ids, example_at)] if fresh else []
            return
        firsts: dict[Id, Example | None] = {}
        for index, key in enumerate(ids):
            if key in held and (example := example_at(index)):
                self._again[key][example] += 1
                self._files[file] = None
            elif key and not self._is_full:
                held.add(key)
                firsts[key] = example_at(index)
        if firsts:
            self._first.append((list(firsts), list(firsts.values()).__getitem__))

    def _are_past_all_held(self, ids: Sequence[Id]) -> bool:
        """Ids that count upwards need not be looked up one by one."""
        if not self._last or not ids or not isinstance(ids[0], str) or not ids[0]:
            return False
        texts, size = cast(Sequence[str], ids), len(ids[0])
        # They are of one length if the marks after them stand at a regular step.
        if "\0".join([*texts, ""])[size :: size + 1] != "\0" * len(texts):
            return False
        return size > len(self._last) or (size == len(self._last) and min(texts) > self._last)

    def repeated(self) -> Iterator[Repeated]:
        groups = {key: Counter(examples) for key, examples in self._again.items()}
        for ids, example_at in self._first if groups else ():
            for index, key in enumerate(ids):
                if key in groups and (example := example_at(index)):
                    groups[key][example] += 1
        if self._are_attempts and (doubt := self._repeated_attempts(groups)):
            yield Repeated(doubt, (), 1.0)
        if self._may_number_attempts and _start_again_in_each_cluster(groups):
            return
        if shared := [key for key, one in groups.items() if len({e.group for e in one}) > 1]:
            cause = (
                f"{next(iter(self._files))}: {len(shared):,} value(s) of {self._column}, such as "
                f"{quoted(name_of(shared[0]))}, stand in several groups, which are then not "
                "independent"
            )
            fix = "give each group examples of its own, or bound each with --by"
            if self._are_models:
                fix = "drop --unpaired if both models were run on the same examples"
            yield Repeated(Doubt("shared-ids", cause, fix, Unknown()), (), 1.0)
            groups = _within_groups(groups)
        for key, examples in list(groups.items()):
            if len(clusters := {example.cluster for example in examples}) == 1 and all(clusters):
                del groups[key]  # Repeats within one cluster are averaged already.
        if not groups:
            return
        extra = sum(examples.total() - 1 for examples in groups.values())
        file, example_id = next(iter(self._files)), name_of(next(iter(groups)))
        cause = repeats_cause(file, self._column, extra, example_id)
        fix = f"average the repeats with --cluster {self._column}, or tell them apart with --by"
        rows_per_id = 1 + extra / len(self._held) if self._is_full else 1.0
        lists = [list(examples.items()) for examples in groups.values()]
        yield Repeated(Doubt("repeated-ids", cause, fix, cluster=self._column), lists, rows_per_id)

    def _repeated_attempts(self, groups: dict[Id, Counter[Example]]) -> Doubt | None:
        """Attempts are not averaged, so a row that comes twice within its task is one too many."""
        for key, examples in groups.items():
            if len({example.cluster for example in examples}) < examples.total():
                cause = (
                    f"{next(iter(self._files))}: the {self._column} {quoted(name_of(key))} comes "
                    "twice within a task, and was counted as two attempts"
                )
                return Doubt("repeated-ids", cause, "give each attempt once", Unknown())
        return None


def name_of(key: object) -> str:
    """The id itself, without the slice or digest that it was joined with."""
    return name_of(key[-1]) if isinstance(key, tuple) else str(key)


def _start_again_in_each_cluster(repeats: dict[Id, Counter[Example]]) -> bool:
    """Where each task is a cluster, such ids number its attempts."""
    places = [{(e.slice, e.group, e.cluster) for e in examples} for examples in repeats.values()]
    ids_in = Counter(place for of_one_id in places for place in of_one_id)
    recur = any(len(found) > len({group for _, group, _ in found}) for found in places)
    return recur and max(ids_in.values()) > 1


def _within_groups(repeats: dict[Id, Counter[Example]]) -> dict[Id, Counter[Example]]:
    parts: dict[Id, Counter[Example]] = defaultdict(Counter)
    for key, examples in repeats.items():
        for example, count in examples.items():
            parts[example.group, key][example] = count
    return {key: examples for key, examples in parts.items() if examples.total() > 1}


class Repeats:
    """The ids in every column that holds some."""

    def __init__(self, groups_are_models: bool = False) -> None:
        self._groups_are_models = groups_are_models
        self._columns: dict[str, Ids] = {}

    def of(self, column: str, may_number_attempts: bool = False, are_attempts: bool = False) -> Ids:
        if squeezed(column) not in self._columns:
            self._columns[squeezed(column)] = Ids(
                column, may_number_attempts, are_attempts, self._groups_are_models
            )
        return self._columns[squeezed(column)]

    def add(
        self,
        part: Part,
        cells: Sequence[Sequence[str]],
        slices: Sequence[Slice | str] | None,
        example_at: ExampleAt,
    ) -> None:
        """`cells` are those of the part's id columns. A row's slice is text if it is left out."""
        columns = dict(zip(part.ids, cells, strict=True))
        hashes = [columns.pop(i) for i in positions_named(part.table, ["dochash"]) if i in columns]
        by_id = part.roles.get("cluster") in positions_named(part.table, ID_NAMES)
        for position, column in columns.items():
            ids: Sequence[Id] = part.cells.keys(column)
            if hashes:
                ids = [key and (digest, key) for key, digest in zip(ids, hashes[0], strict=True)]
            if slices is not None:
                pairs = zip(slices, ids, strict=True)
                ids = [pair if pair[1] and type(pair[0]) is tuple else "" for pair in pairs]
            watched = self.of(
                part.table.columns[position], by_id, part.reading.grading == "attempts"
            )
            watched.add(ids, example_at, part.table.name)

    def repeated(self) -> list[Repeated]:
        return [found for ids in self._columns.values() for found in ids.repeated()]
