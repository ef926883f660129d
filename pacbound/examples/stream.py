"""Reads one table of results: grades its rows, filters them, and accounts for every one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from pacbound.errors import FileError, InputError, quoted
from pacbound.examples.example import ONE, ZERO, Counted, Example, Reading, Role
from pacbound.examples.grading import BadCell, LabelGrader, ScoreGrader, near_miss
from pacbound.examples.roles import choose_columns
from pacbound.readers.cells import Cells
from pacbound.readers.columns import listing, position_of
from pacbound.readers.table import Row, RowBlock, Table
from pacbound.results.certificate import FileRead

MAX_SLICES = 10_000
_ROWS_REMEMBERED = 30_000


#: A row's example, None if it is filtered out, and a mark for the account of rows.
Graded = tuple[Example | None, str]


class Examples:
    """The examples in an open table. Read them once, with `counted` or `in_order`."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.roles = choose_columns(reading, table)
        self.cells = Cells(table.separator, reading.na)
        #: The kind of result: labels with predictions, scores or losses.
        self.kind: Role = next(role for role in self.roles if role in ("label", "score", "loss"))
        self.slice_names: dict[str, str] = {}
        self._labels = LabelGrader(reading, self.cells)
        self._scores = ScoreGrader(reading, self.cells, self.kind)
        self._policy = reading.missing
        self._marks: Counter[str] = Counter()
        filters = [self._filter(condition) for condition in reading.where]
        graded = {position for role, position in self.roles.items() if role != "id"}
        #: The columns that decide a row's example.
        self.positions = sorted(graded | {position for position, _ in filters})
        self._filters = [(self.positions.index(position), key) for position, key in filters]
        self._at = {role: self.positions.index(i) for role, i in self.roles.items() if i in graded}
        self._seen: dict[int, set[str]] = defaultdict(set)
        self._spellings: dict[tuple[int, str], set[str]] = defaultdict(set)

    def counted(self) -> Iterator[Counted]:
        """Each example with how often it occurs. Equal rows are counted in C, and graded once."""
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

    def in_order(self, extra: list[int]) -> Iterator[tuple[Example | None, Row, RowBlock, int]]:
        """Every row's example, its cells in some more columns, and where it stands."""
        graded: dict[Row, Graded] = {}
        width = len(self.positions)
        for block in self.table.row_blocks(self.positions + extra):
            for index, cells in enumerate(block.rows):
                row = cells[:width]
                if row not in graded:
                    graded[row] = self._graded(row, block, index)
                example, mark = graded[row]
                self._marks[mark] += 1
                yield example, cells[width:], block, index
            if len(graded) > _ROWS_REMEMBERED:
                graded.clear()
        self._finish()

    def source(self) -> FileRead:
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
                f"{self.table.name}: {count:,} row{'s' if count > 1 else ''} {text}"
                for mark, text in texts.items()
                if (count := self._marks[mark])
            ]
        )

    def _filter(self, condition: str) -> tuple[int, str]:
        name, _, value = condition.partition("=")
        if name.rstrip().endswith(tuple("!<>~")) and name.strip() not in self.table.columns:
            raise InputError(f"--where {quoted(condition)}: only = is understood; add a column")
        position = position_of(self.table, name, "--where")
        is_label = position in (self.roles.get("label"), self.roles.get("prediction"))
        return position, self._labels.key(value) if is_label else self.cells.key(value)

    def _emptied(
        self, counts: Counter[Row], graded: dict[Row, Graded]
    ) -> Iterator[tuple[Example, int]]:
        for (example, mark), count in zip(graded.values(), counts.values(), strict=True):
            self._marks[mark] += count
            if example:
                yield example, count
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
        at, label, prediction, value = self._at, None, None, None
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
            value, loss = self._scores.read(row[at[self.kind]])
        slice_ = self._slice(row[at["by"]], at["by"], understood) if "by" in at else None
        cluster = self.cells.key(row[at["cluster"]]) if "cluster" in at else None
        if cluster is not None and self.cells.is_missing(row[at["cluster"]]):
            raise BadCell("cluster", row[at["cluster"]], "is missing; fill it in, or see --na")
        if loss is not None:
            mark = near_miss(label, prediction) if loss and label and prediction else None
            return Example(loss, loss, slice_, cluster, label, prediction, value), mark or "kept"
        if self.kind == "label" and label is None and self._policy != "drop":
            fix = "is a missing label; fill it in, add --missing drop, or see --na"
            raise BadCell("label", row[at["label"]], fix)
        if self._policy == "error":
            role: Role = "prediction" if self.kind == "label" else self.kind
            raise BadCell(role, row[at[role]], "is missing; fill it in, or use --missing worst")
        dropped = self._policy == "drop"
        return Example(ONE, ZERO, slice_, cluster, label, prediction, None, dropped), "missing"

    def _slice(self, cell: str, index: int, understood: dict[int, str | None]) -> str | None:
        key = understood[index] if index in understood else self.cells.key(cell)
        if key is None and self._policy == "drop":
            return None
        key = key or ""
        if index not in understood:
            self._note_spelling(index, key, cell)
        is_thresholded = self.reading.threshold is not None and index == self._at["prediction"]
        name = key if is_thresholded or not key else cell.strip()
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
            where = " ".join(["--where", *self.reading.where[:4]])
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
        if role == "prediction" and self.reading.threshold is not None:
            raise FileError(f"{where}; for --threshold give that of class 1 alone, as p[:, 1]")
