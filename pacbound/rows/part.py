"""Reads one file of results: grades its rows, filters them, and accounts for every one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import TypeVar

from pacbound.doubts import Doubt, RowsMarked, RowsMissing
from pacbound.errors import FileError, quoted
from pacbound.examples import Example, Reading, Role, Slice
from pacbound.readers.cells import Cells
from pacbound.readers.columns import ID_NAMES, positions_named
from pacbound.readers.table import Row, RowBlock, Table
from pacbound.results.certificate import FileRead
from pacbound.rows.grading import BadCell, Grader
from pacbound.rows.labels import LabelGrader, PredictionGrader, equal_only_as_numbers
from pacbound.rows.numbers import ErrorGrader, JudgeGrader, RankGrader, ScoreGrader
from pacbound.rows.roles import choose_columns, id_columns
from pacbound.rows.selection import Names, Selector

ROWS_REMEMBERED = 30_000

Value = TypeVar("Value")

_KINDS: tuple[Role, ...] = ("label", "score", "loss", "prediction")
_LEFT_OUT = ("filtered", "blank", "lost", "doubted")
_NOTICES = {
    "case": "counted as wrong for letter case alone; --ignore-case would accept that.",
    "spelling": "counted as wrong for a full stop or the form of the letters alone.",
    "number": "counted as right where the two labels are equal only as numbers, like 007 and 7.",
    "blank": "filtered out for having no value in a --where column.",
}


class Graded:
    """A row's example, None if it is left out, and a mark for the account of rows.

    Equal rows share one of these, and it hashes by identity, so that rows can be counted in C.
    """

    __slots__ = ("example", "mark")

    def __init__(self, example: Example | None, mark: str) -> None:
        self.example, self.mark = example, mark


class Remembered(dict[Row, Value]):
    """A function of a row that works out each distinct row once, in flat memory."""

    def __init__(self, function: Callable[[Row], Value]) -> None:
        self._function = function

    def __missing__(self, row: Row) -> Value:
        if len(self) > ROWS_REMEMBERED:
            self.clear()
        value = self[row] = self._function(row)
        return value


class Part:
    """An open table, which may be one of several. Its rows can be read once."""

    def __init__(self, table: Table, reading: Reading, names: Names) -> None:
        self.table, self.reading = table, reading
        self.roles = choose_columns(reading, table)
        #: The kind of result: labels with predictions, scores, losses, or predictions alone.
        self.kind = next(role for role in _KINDS if role in self.roles)
        self.cells = Cells(table.separator, reading.na)
        self.grader, self._names = self._grader(names), names
        self.selector = Selector(table, reading, self.cells, self.grader, names)
        self.ids = id_columns(table, self.roles, self.selector.fixed())
        self.keyed = [role for role in self.roles if role in ("cluster", "group")]
        keyed = [self.roles[role] for role in self.keyed]
        #: The columns that decide a row's example. Any column of numbers comes last.
        self.positions = [*self.selector.positions, *keyed, *self.grader.positions]
        table.grouping.update({*self.positions, *self.ids, *self.roles.values()})
        table.grouping.difference_update(self.grader.positions)
        self.marks: Counter[str] = Counter()
        self._has_only_kept = not self.selector.filters
        self._graded = Remembered(self._grade)
        self._selected = Remembered(self.selector.select)
        self._notices: list[str] = []

    def blocks(self, more: Sequence[int] = ()) -> Iterator[tuple[RowBlock, list[Sequence[str]]]]:
        """Blocks of the deciding columns, each with the same rows' cells in some more columns."""
        wanted = list(dict.fromkeys([*self.positions, *more]))
        for block in self.table.row_blocks(wanted):
            columns = dict(zip(wanted, block.columns, strict=True))
            deciding = block._replace(columns=[columns[position] for position in self.positions])
            yield deciding, [columns[position] for position in more]
        self.marks["filtered"] += self.table.withheld
        self.check_columns()

    def graded(self, block: RowBlock) -> list[Graded]:
        """Each row of a block, in order. They go into the account."""
        with self.locating(block):
            graded = list(map(self._graded.__getitem__, zip(*block.columns, strict=True)))
        for index in block.doubted:
            example = graded[index].example
            mark = graded[index].mark if example else "doubted"
            graded[index] = Graded(example and example._replace(doubted=True), mark)
        if self._has_only_kept and not block.doubted:
            self.marks["kept"] += len(graded)
        else:
            self.marks.update(map(attrgetter("mark"), graded))
        return graded

    def grade(self, row: Row) -> Graded:
        return self._graded[row]

    def selected(self, block: RowBlock) -> Iterator[Slice | str]:
        """Each row's slice, or why it is left out, without a look at its result."""
        columns = block.columns[: len(self.selector.positions)]
        return map(self._selected.__getitem__, zip(*columns, strict=True))

    @contextmanager
    def locating(self, block: RowBlock) -> Iterator[None]:
        """Turns a bad cell into an error that says where the block's first one stands."""
        try:
            yield
        except BadCell:
            for index, row in enumerate(block.rows):
                try:
                    self._grade(row)
                except BadCell as error:
                    column = quoted(self.table.columns[error.position])
                    place = f"{self.table.name}, {block.place(index)}, column {column}"
                    raise FileError(f"{place}: {error}") from None
            raise

    def result_column(self) -> str:
        return self.table.columns[self.grader.positions[-1]]

    def kept(self) -> int:
        return self.marks.total() - sum(self.marks[mark] for mark in _LEFT_OUT)

    def source(self) -> FileRead:
        """What was read, for the record."""
        table = self.table
        columns: dict[str, str] = {role: table.columns[i] for role, i in self.roles.items()}
        if self.selector.by:
            columns["by"] = ", ".join(table.columns[position] for position in self.selector.by)
        return FileRead(
            name=table.name,
            format=table.log.tool if table.log else table.format,
            sha256=table.sha256(),
            columns=columns,
            rows_read=self.marks.total(),
            rows_missing=self.marks["missing"],
            rows_filtered=self.marks.total() - self.kept(),
        )

    def notices(self) -> list[str]:
        fate = "each counts as the worst outcome for the bound, and the best for the lower bound."
        if self.reading.missing == "drop":
            fate = "they are dropped, so the bound covers the answered examples only."
        counted = [
            f"{self.table.name}: {count:,} row{'s' if count > 1 else ''} {text}"
            for mark, text in {"missing": f"with a missing value; {fate}", **_NOTICES}.items()
            if (count := self.marks[mark])
        ]
        return [*self.table.notices, *self._notices, *counted]

    def doubts(self) -> list[Doubt]:
        # A crashed example would still have its id, so empty rows at the end are only padding.
        padded = "id" in self.roles or positions_named(self.table, ID_NAMES)
        doubts = [
            d._replace(effect=RowsMissing(d.missing - d.effect.at_end))
            if padded and isinstance(d.effect, RowsMissing)
            else d
            for d in self.table.doubts
        ]
        # A row that was filtered out by the result of a formula might have been kept.
        unsure = self.marks["doubted"]
        doubts = [
            d._replace(effect=RowsMarked(d.missing + unsure)) if d.kind == "formulas" else d
            for d in doubts
        ]
        if lost := self.marks["lost"]:
            cause = f"{self.table.name}: --where left out {lost:,} row(s) that lack a result"
            fix = "fill in the column that --where tests, also for examples that crashed"
            doubts.append(
                Doubt(
                    "filtered-rows", f"{cause} and the value that it tests", fix, RowsMissing(lost)
                )
            )
        return doubts

    def _grade(self, row: Row) -> Graded:
        results = row[-len(self.grader.positions) :]
        place = self._selected[row[: len(self.selector.positions)]]
        if isinstance(place, str):
            self.grader.note(results)
            is_lost = place == "blank" and any(map(self.cells.is_missing, results))
            return Graded(None, "lost" if is_lost else place)
        example, mark = self.grader.grade(results)
        self._has_only_kept &= mark == "kept"
        if mark == "missing":
            self._check_missing(results)
            example = example._replace(dropped=self.reading.missing == "drop")
        if self.keyed or self.reading.group:
            example = self._with_keys(example, row[len(self.selector.positions) :])
        return Graded(example._replace(slice=place) if place else example, mark)

    def _grader(self, names: Names) -> Grader:
        reading, cells, roles = self.reading, self.cells, self.roles
        if self.kind == "prediction":
            return PredictionGrader(cells, roles["prediction"])
        if self.kind != "label":
            grader = partial(ScoreGrader, reading, cells, is_score=self.kind == "score")
            own = grader(roles[self.kind])
            return JudgeGrader(own, grader(roles["judge"])) if "judge" in roles else own
        positions = roles["label"], roles["prediction"]
        if reading.grading in ("errors", "values"):
            return ErrorGrader(reading, cells, positions)
        labels = LabelGrader(reading, cells, positions, names.labels)
        return RankGrader(reading, cells, labels) if reading.grading == "ranked" else labels

    def _with_keys(self, example: Example, cells: Row) -> Example:
        keys = {}
        for role, cell in zip(self.keyed, cells, strict=False):
            if self.cells.is_missing(cell):
                raise BadCell(self.roles[role], cell, "is missing; fill it in, or see --na")
            keys[role] = self.cells.key(cell)
            first = self._names.groups.setdefault(keys[role], cell) if role == "group" else cell
            if equal_only_as_numbers(first, cell):
                problem = f"and {quoted(first)} are one number, so two groups may be merged"
                raise BadCell(self.roles[role], cell, f"{problem}; spell each in one way, as text")
        cluster, group = keys.get("cluster"), keys.get("group", self.reading.group)
        if cluster and group and self._names.groups_of_clusters.setdefault(cluster, group) != group:
            problem = "is a cluster that lies in two groups, but groups must be independent"
            fix = "drop --unpaired" if self.reading.group else "use --by for them instead"
            raise BadCell(self.roles["cluster"], cluster, f"{problem}; {fix}")
        return example._replace(cluster=cluster, group=group)

    def _check_missing(self, results: Row) -> None:
        positions, policy = self.grader.positions, self.reading.missing
        if self.kind == "label" and self.cells.is_missing(results[0]) and policy != "drop":
            fix = "is a missing label; fill it in, add --missing drop, or see --na"
            raise BadCell(positions[0], results[0], fix)
        if policy == "drop" and "judge" in self.roles and not self.cells.is_missing(results[0]):
            fix = "is missing, and --missing drop would discard the row's trusted grade; drop that"
            raise BadCell(positions[-1], results[-1], fix)
        if policy == "error":
            raise BadCell(
                positions[-1], results[-1], "is missing; fill it in, or use --missing worst"
            )

    def check_columns(self) -> None:
        """For when the reading ends or stops."""
        table, result = self.table, self.roles[self.kind]
        name, column = table.name, table.columns[result]
        if self.reading.missing == "error" and (empty := table.empty_rows()):
            raise FileError(f"{name} has {empty:,} empty rows, and --missing is error; delete them")
        for position in table.reduced.keys() & self.positions:
            self._check_matrix(position)
        if self.kind != "label" and result in (test.position for test in self.selector.filters):
            self._notices.append(
                f"{name}: --where tests {quoted(column)}, the result itself. The bound says "
                "nothing of the rows that it leaves out."
            )
        if table.log and self.kind == "score" and column in table.log.unknown_direction:
            self._notices.append(
                f"{name}: {quoted(column)} was taken to be better when higher. If it is better "
                "when lower, give it as --loss."
            )
        if table.log and self.kind == "score" and column in table.log.losses:
            self._notices.append(
                f"{name}: {quoted(column)} is usually better when lower, but was given as --score."
            )

    def _check_matrix(self, position: int) -> None:
        """An arg max makes sense of class scores and of one-hot labels, and of nothing else."""
        role = next((role for role in self.roles if self.roles[role] == position), "a column")
        where = f"{self.table.name}: {role} has several values for each example"
        if role not in ("label", "prediction"):
            raise FileError(f"{where}; give one")
        if role == "label" and self.table.reduced[position]:
            raise FileError(f"{where}, and no one class; give --loss, 0 or 1 for each example")
        if role == "prediction" and self.grader.has_numbers:
            raise FileError(f"{where}; for a score give that of class 1 alone, as p[:, 1]")
