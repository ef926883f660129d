"""The examples in one or several files, with an account of their rows and the doubts about them."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import chain

from pacbound import progress
from pacbound.doubts import Doubt, RowsMissing, Unknown
from pacbound.errors import FileError, InputError, quoted
from pacbound.examples import Counted, Reading
from pacbound.readers.columns import absent_names, listing, positions_named
from pacbound.readers.detect import open_table
from pacbound.readers.table import Table
from pacbound.rows.counting import counted_rows, single_rows
from pacbound.rows.identity import LogReader
from pacbound.rows.part import Part
from pacbound.rows.repeats import Repeats
from pacbound.rows.roles import named_columns
from pacbound.rows.selection import Names
from pacbound.rows.shape import Shape

Opener = Callable[[], AbstractContextManager[Table]]


class Examples:
    """Read them once, with `counted` or part by part. The account is complete after that."""

    def __init__(self, name: str, openers: Sequence[Opener], reading: Reading) -> None:
        self.name, self.reading = name, reading
        self.names, self.repeats, self.logs = Names(), Repeats(), LogReader()
        #: The files that have been opened so far.
        self.parts: list[Part] = []
        self.openers = openers
        self.own_notices: list[str] = []
        self._unread = self._opened()
        self._check_part: Callable[[Part], None] = lambda _: None
        has_classes = reading.grading in ("results", "binary", "classes")
        self.shape = Shape(has_classes, reading.grading == "attempts", "judge" in reading.columns)

    @classmethod
    def of(cls, sources: Sequence[object], reading: Reading) -> "Examples":
        """From data in memory, or from paths of files, folders and patterns."""
        first, notices = sources[0], list[str]()
        name = (
            ("standard input" if first == "-" else first) if isinstance(first, str) else "the data"
        )
        is_one = not isinstance(first, str) or reading.is_live or os.path.isfile(first)
        if len(sources) == 1 and is_one:
            wanted = named_columns(reading)
            opener = partial(open_table, first, wanted, reading.table, reading.is_live)
            return cls(name, [opener], reading)
        from pacbound.readers import paths

        @contextmanager
        def opened(file: str, constants: dict[str, str]) -> Iterator[Table]:
            wanted = absent_names(named_columns(reading), constants)
            with open_table(file, wanted, reading.table) as table:
                yield paths.with_columns(table, constants)

        files = paths.expand(list(map(str, sources)), notices)
        constants = paths.constant_columns(files) if files != [first] else [{}]
        if len(sources) > 1:
            name = f"{name} and {len(sources) - 1:,} more"
        examples = cls(name, list(map(partial(partial, opened), files, constants)), reading)
        examples.own_notices += notices
        return examples

    def set_against(self, other: "Examples", groups: tuple[str, str]) -> None:
        """Makes the two the groups of one table, so that an id or cluster in both is noticed."""
        self.repeats = other.repeats = Repeats(groups_are_models=True)
        other.names, other.shape = self.names, self.shape
        for side, group in zip((self, other), groups, strict=True):
            side.reading = side.reading._replace(group=group)

    def first_part(self, check: Callable[[Part], None] | None = None) -> Part:
        """Opens the first file, so that its columns can be checked before any row is read."""
        self._check_part = check or self._check_part
        return self.parts[0] if self.parts else next(self._unread)

    def each_part(self) -> Iterator[Part]:
        """Each file in turn. It is open until the next one is asked for."""
        return chain([self.first_part()], self._unread)

    def _opened(self) -> Generator[Part, None, None]:
        yield from self.unchecked_parts()
        self._finish()

    def unchecked_parts(self) -> Iterator[Part]:
        """Each file in turn, for a caller that takes their rows and accounts for them itself."""
        digests: dict[str | None, str] = {}
        for opener in self.openers:
            with ExitStack() as stack:
                part = self._part(stack, opener)
                table = part.table
                self.parts.append(part)
                yield part
                if (digest := table.content_digest() or table.sha256()) in digests:
                    raise FileError(
                        f"{table.name} has the same content as {digests[digest]}, so its rows "
                        "would count twice; give each file once"
                    )
                digests[digest] = table.name
            if len(self.openers) > 1:
                progress.report("Reading files", len(self.parts), len(self.openers))

    def counted(self) -> Iterator[Counted]:
        """Every example, in no particular order."""
        for part in self.each_part():
            if not (log := part.table.log):
                yield from counted_rows(part, self.repeats)
                continue
            by_identity = self.logs.read(part, log)
            examples = list(by_identity.values())
            ids = self.repeats.of(log.example[-1])
            # Names are counted, so that one which a file has several times is no repeat within it.
            counts: Counter[tuple[object, ...]] = Counter()
            keys: list[tuple[object, ...]] = []
            for one in by_identity:
                counts[key := (one.slice, one.question, one.portable_name)] += 1
                keys.append((counts[key], *key))
            ids.add(keys, examples.__getitem__, part.table.name)
            yield from ((example, 1) for example in examples)

    def in_order(self) -> Iterator[Counted]:
        """A plain table's examples one by one. After each, the account is of the rows so far."""
        for part in self.each_part():
            yield from single_rows(part, self.repeats)

    def check_so_far(self) -> None:
        """What the end of the rows would check, for a reading that is about to stop before it."""
        self.parts[-1].check_columns()
        self._check_labels()

    def close(self) -> None:
        self._unread.close()

    def notices(self) -> list[str]:
        merged = [f"{self.name}: {text}" for text in self.names.merged()]
        return [
            *self.own_notices,
            *merged,
            *(text for part in self.parts for text in part.notices()),
        ]

    def doubts(self) -> list[Doubt]:
        doubts = [doubt for part in self.parts for doubt in part.doubts()]
        largest = max(part.marks.total() for part in self.parts)
        for part in self.parts:
            if not part.marks.total():  # A worker may have crashed after writing its header.
                cause = f"{part.table.name} has no rows below its header"
                doubts.append(
                    Doubt(
                        "empty-rows", cause, "write it again, or leave it out", RowsMissing(largest)
                    )
                )
        told_apart = {bool(positions_named(part.table, ["dochash"])) for part in self.parts}
        if len(told_apart) > 1:
            cause = f"{self.name}: only some files have a doc_hash, so repeats cannot be seen"
            doubts.append(Doubt("hidden-repeats", cause, "write all alike", Unknown()))
        return doubts + self.names.labels.doubts(self.name)

    def _part(self, stack: ExitStack, opener: Opener) -> Part:
        """Marks the errors that --adaptive withholds, as earlier rows decide if they are met."""
        table = None
        try:
            table = stack.enter_context(opener())
            part = Part(table, self.reading, self.names)
            self._check_part(part)
            self._check_alike(part)
        except (FileError, InputError) as error:
            error.depends_on_rows |= bool(self.parts) or bool(table and not table.has_header)
            raise
        return part

    def _check_alike(self, part: Part) -> None:
        """Files whose results mean different things are not one table."""
        first = self.parts[0] if self.parts else part
        tools = {one.table.log.tool if one.table.log else None for one in (first, part)}
        if len(tools) > 1:
            raise FileError(
                f"{first.table.name} and {part.table.name} are not logs of one tool, nor both "
                "plain tables; give files of one kind"
            )
        if part.result_column().casefold() != first.result_column().casefold():
            raise FileError(
                f"{first.table.name} has its results in {quoted(first.result_column())}, but "
                f"{part.table.name} in {quoted(part.result_column())}; name a column that all have"
            )

    def _finish(self) -> None:
        rows, reading = sum(part.marks.total() for part in self.parts), self.reading
        if not rows:
            raise FileError(f"{self.name} has no rows below its header; give a file with results")
        size, unit = (self.logs.size, "examples") if self.parts[0].table.log else (rows, "rows")
        if reading.expect not in (None, size):
            fix = (
                "a file is cut short or absent"
                if size < (reading.expect or 0)
                else "some come twice"
            )
            raise FileError(
                f"{self.name} has {size:,} {unit}, but --expect is {reading.expect:,}; "
                f"check whether {fix}"
            )
        if not any(part.kept() for part in self.parts):
            where, seen = " ".join(reading.where[:4]), listing(sorted(self.names.rejected), 8)
            raise FileError(
                f"{self.name}: --where {where} keeps no row; the rows have {seen} instead"
            )
        self._check_labels()

    def _check_labels(self) -> None:
        place = f"{self.name}, column {quoted(self.parts[0].result_column())}"
        self.own_notices += self.names.labels.check(place, self.reading.positive)
