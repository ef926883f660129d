"""Reads one table of results: grades its rows, filters them, and accounts for every one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from pacbound.errors import FileError, quoted
from pacbound.options.flags import Given
from pacbound.readers.cells import Cells
from pacbound.readers.columns import listing, position_of
from pacbound.readers.table import Row, RowBlock, Table
from pacbound.workflows.files.grading import ONE, ZERO, BadCell, LabelGrader, ScoreGrader, near_miss
from pacbound.workflows.files.roles import OUTCOMES, choose_columns

MAX_SLICES = 10_000
_ROWS_REMEMBERED = 30_000


class Outcome(NamedTuple):
    """What one row or example comes to. A missing result lies between `best` and `worst`."""

    worst: Decimal
    best: Decimal
    slice: str | None = None
    cluster: object = None
    label: str | None = None
    dropped: bool = False


#: A row's outcome, None if it is filtered out, and a mark for the account of rows.
Graded = tuple[Outcome | None, str]
#: An outcome with how often it occurs; or the known losses of rows in no slice or cluster.
Counted = tuple[Outcome, int] | list[Decimal]


class Results:
    """An open table with the options that say how to read it."""

    def __init__(self, given: Given, table: Table) -> None:
        self.given, self.table = given, table
        self.roles = choose_columns(given, table)
        self.cells = Cells(table.separator, given.get("na"))
        self.kind = next(role for role in OUTCOMES if role in self.roles)
        self.slice_names: dict[str, str] = {}
        self._labels = LabelGrader(given, self.cells)
        self._scores = ScoreGrader(given, self.cells, self.kind)
        self._policy = given.get("missing", "worst")
        self._marks: Counter[str] = Counter()
        filters = [self._filter(condition) for condition in given.get("where", ())]
        graded = {position for role, position in self.roles.items() if role != "id"}
        #: The columns that decide a row's outcome.
        self.positions = sorted(graded | {position for position, _ in filters})
        self._filters = [(self.positions.index(position), key) for position, key in filters]
        self._at = {role: self.positions.index(i) for role, i in self.roles.items() if i in graded}
        self._seen: dict[int, set[str]] = defaultdict(set)
        self._spellings: dict[tuple[int, str], set[str]] = defaultdict(set)

    def counted(self) -> Iterator[Counted]:
        """Each outcome with how often it occurs. Equal rows are counted in C, and graded once."""
        counts: Counter[Row] = Counter()
        graded: dict[Row, Graded] = {}
        in_bulk = False
        for block in self.table.row_blocks(self.positions):
            if in_bulk and (losses := self._scores.plain_losses([row[0] for row in block.rows])):
                self._marks["kept"] += len(losses)
                yield losses
                continue
            counts.update(block.rows)
            for row in reversed(list(islice(reversed(counts), len(counts) - len(graded)))):
                graded[row] = self._graded(row, block, None)
            if len(counts) > _ROWS_REMEMBERED:
                yield from self._emptied(counts, graded)
                # Rows seldom repeat here. A lone column of scores is then graded a block at a time.
                in_bulk = len(self.roles) == 1 and not self._filters
        yield from self._emptied(counts, graded)
        self._finish()

    def each(self, extra: list[int]) -> Iterator[tuple[Outcome | None, Row, RowBlock, int]]:
        """Every row's outcome, its cells in some more columns, and where it stands."""
        graded: dict[Row, Graded] = {}
        width = len(self.positions)
        for block in self.table.row_blocks(self.positions + extra):
            for index, cells in enumerate(block.rows):
                row = cells[:width]
                if row not in graded:
                    graded[row] = self._graded(row, block, index)
                outcome, mark = graded[row]
                self._marks[mark] += 1
                yield outcome, cells[width:], block, index
            if len(graded) > _ROWS_REMEMBERED:
                graded.clear()
        self._finish()

    def source(self) -> dict[str, Any]:
        """What was read, for the record."""
        marks = self._marks
        return {
            "name": self.table.name,
            "format": self.table.log.tool if self.table.log else self.table.format,
            "sha256": self.table.sha256(),
            "columns": {role: self.table.columns[i] for role, i in self.roles.items()},
            "rows_read": marks.total(),
            "rows_missing": marks["missing"],
            "rows_filtered": marks["filtered"] + marks["blank"],
        }

    def notices(self) -> list[str]:
        fate = "each counts as the worst outcome for the bound, and the best for the lower bound."
        if self._policy == "drop":
            fate = "they are dropped, so the bound covers the answered examples only."
        texts = {
            "missing": f"with a missing value; {fate}",
            "case": "counted as wrong for letter case alone; --ignore-case would accept that.",
            "spelling": "counted as wrong for a full stop or the form of the letters alone.",
            "blank": "filtered out for having no value in a --where column.",
        }
        merged = sorted(sorted(texts) for texts in self._spellings.values() if len(texts) > 1)
        equal = [
            f"{self.table.name}: {listing(texts)} were taken as equal." for texts in merged[:5]
        ]
        return (
            self.table.notices
            + equal
            + [
                f"{self.table.name}: {count:,} row{'s' * (count > 1)} {text}"
                for mark, text in texts.items()
                if (count := self._marks[mark])
            ]
        )

    def _filter(self, condition: str) -> tuple[int, str]:
        name, _, value = condition.partition("=")
        if name.rstrip().endswith(tuple("!<>~")) and name.strip() not in self.table.columns:
            raise self.given.refusal("where", "only = is understood; add a column to filter on")
        position = position_of(self.table, name, "--where")
        is_label = position in (self.roles.get("label"), self.roles.get("prediction"))
        return position, self._labels.key(value) if is_label else self.cells.key(value)

    def _emptied(
        self, counts: Counter[Row], graded: dict[Row, Graded]
    ) -> Iterator[tuple[Outcome, int]]:
        for (outcome, mark), count in zip(graded.values(), counts.values(), strict=True):
            self._marks[mark] += count
            if outcome:
                yield outcome, count
        counts.clear()
        graded.clear()

    def _graded(self, row: Row, block: RowBlock, index: int | None) -> Graded:
        try:
            return self._grade(row)
        except BadCell as error:
            place = block.place(block.rows.index(row) if index is None else index)
            column = quoted(self.table.columns[self.roles[error.role]])
            raise FileError(f"{self.table.name}, {place}, column {column}: {error}") from None

    def _grade(self, row: Row) -> Graded:
        at, label, prediction = self._at, None, None
        # The columns of the result itself are filtered and sliced as they were understood.
        understood: dict[int, str | None] = {}
        if self.kind == "label":
            label, prediction = self._labels.read(row[at["label"]], row[at["prediction"]])
            understood = {at["label"]: label, at["prediction"]: prediction}
        for index, wanted in self._filters:
            key = understood[index] if index in understood else self.cells.key(row[index])
            # A missing result might have matched, so the filter cannot clear it away.
            if key is not None and key != wanted:
                if len(self._seen[index]) < 100:
                    self._seen[index].add(key)
                return None, "filtered" if key else "blank"
            if index not in understood:
                self._note_spelling(index, wanted, row[index])
        if self.kind == "label":
            loss = None if None in (label, prediction) else ZERO if label == prediction else ONE
        else:
            loss = self._scores.loss(row[at[self.kind]])
        slice_ = self._slice(row[at["by"]], at["by"], understood) if "by" in at else None
        cluster = self.cells.key(row[at["cluster"]]) if "cluster" in at else None
        if cluster is not None and self.cells.is_missing(row[at["cluster"]]):
            raise BadCell("cluster", row[at["cluster"]], "is missing; fill it in, or see --na")
        if loss is not None:
            mark = near_miss(label, prediction) if loss and label and prediction else None
            return Outcome(loss, loss, slice_, cluster, label), mark or "kept"
        if self.kind == "label" and label is None and self._policy != "drop":
            fix = "is a missing label; fill it in, add --missing drop, or see --na"
            raise BadCell("label", row[at["label"]], fix)
        if self._policy == "error":
            role = "prediction" if self.kind == "label" else self.kind
            raise BadCell(role, row[at[role]], "is missing; fill it in, or use --missing worst")
        return Outcome(ONE, ZERO, slice_, cluster, label, self._policy == "drop"), "missing"

    def _slice(self, cell: str, index: int, understood: dict[int, str | None]) -> str | None:
        key = understood[index] if index in understood else self.cells.key(cell)
        if key is None and self._policy == "drop":
            return None
        key = key or ""
        if index not in understood:
            self._note_spelling(index, key, cell)
        is_derived = not key or ("threshold" in self.given and index == self._at["prediction"])
        name = key if is_derived else cell.strip()
        # The shortest spelling names the slice, whatever the order of the rows.
        self.slice_names[key] = min(
            self.slice_names.get(key, name), name, key=lambda n: (len(n), n)
        )
        if len(self.slice_names) > MAX_SLICES:
            raise BadCell("by", cell, f"makes over {MAX_SLICES:,} slices; group them more coarsely")
        return key

    def _note_spelling(self, index: int, key: str, cell: str) -> None:
        """Versions 3.1 and 3.10 are one number, and the user may not expect that."""
        spellings = self._spellings[index, key]
        if len(spellings) < 10:
            spellings.add(cell.strip())

    def _finish(self) -> None:
        name, marks = self.table.name, self._marks
        if not marks.total():
            raise FileError(f"{name} has no rows below its header; give a file with results")
        if marks.total() == marks["filtered"] + marks["blank"]:
            seen = listing(sorted(set().union(*self._seen.values())), 8)
            where = self.given.typed("where")
            raise FileError(f"{name}: {where} keeps no row; the rows have {seen} instead")
        if self._policy == "error" and (empty := self.table.empty_rows()):
            raise FileError(f"{name} has {empty:,} empty rows, and --missing is error; delete them")
        for role, position in self.roles.items():
            if position in self.table.reduced:
                self._check_matrix(role, ties=self.table.reduced[position])
        if self.kind == "label":
            self._labels.check(name, self.table.columns[self.roles["prediction"]])

    def _check_matrix(self, role: str, ties: int) -> None:
        """An arg max makes sense of class scores and of one-hot labels, and of nothing else."""
        where = f"{self.table.name}: {role} has several values for each example"
        if role not in ("label", "prediction"):
            raise FileError(f"{where}; give one")
        if role == "label" and ties:
            raise FileError(f"{where}, and no one class; give --loss, 0 or 1 for each example")
        if role == "prediction" and "threshold" in self.given:
            raise FileError(f"{where}; for --threshold give that of class 1 alone, as p[:, 1]")
