"""Works out what a row comes to: whether it is kept, its slice and group, and its result."""

from functools import lru_cache

from pacbound.errors import quoted
from pacbound.examples import Example, ResultKind
from pacbound.messages import Message, Setting
from pacbound.readers.cells import Cells
from pacbound.readers.table import Row, Table
from pacbound.rows.block import Kind
from pacbound.rows.grading import BadCell, Grader
from pacbound.rows.labels import LabelGrader, PredictionGrader, equal_only_as_numbers
from pacbound.rows.read_options import ReadOptions
from pacbound.rows.roles import choose_columns
from pacbound.rows.scores import ErrorGrader, JudgeGrader, RankGrader, ScoreGrader
from pacbound.rows.selection import Names, Selector

#: For a cell of clusters or groups.
NO_NAME = Message("is missing; fill it in, or see ", Setting("na"))

_RESULT_KINDS: tuple[ResultKind, ...] = ("label", "score", "loss", "prediction")
_DROP = Setting("missing", "drop")


class RowReader:
    """Reads the columns of one table at `positions`: filters, slices, any group, then results."""

    def __init__(self, table: Table, options: ReadOptions, names: Names) -> None:
        self._options = options
        self._names = names
        self.cells = Cells(table.separator, options.na)
        self.roles = choose_columns(options, table)
        self.result_kind = next(kind for kind in _RESULT_KINDS if kind in self.roles)
        self.grader = self._chosen_grader()
        self.selector = Selector(table, options, self.cells, self.grader, names)
        self._select = lru_cache(2**15)(self.selector.select)
        group = [self.roles["group"]] if "group" in self.roles else []
        self.positions = [*self.selector.positions, *group, *self.grader.positions]

    def kind_of(self, row: Row) -> Kind:
        """Return a row's kind. One that cannot be read is refused only once it is counted."""
        try:
            return self._kind_of(row)
        except BadCell as problem:
            return Kind(None, "unreadable", problem=problem.with_traceback(None))

    def _kind_of(self, row: Row) -> Kind:
        results = row[-len(self.grader.positions) :]
        place = self._select(row[: len(self.selector.positions)])
        if isinstance(place, str):
            is_lost = place == "blank" and any(map(self.cells.is_missing, results))
            return Kind(None, "lost" if is_lost else place, results=results)
        example, mark = self.grader.grade(results)
        if mark == "missing":
            self._check_missing(results)
            example = example._replace(dropped=self._options.missing == "drop")
        return Kind(self._placed(example, place, row), mark, results=results)

    def _placed(self, example: Example, place: tuple[str, ...], row: Row) -> Example:
        group = self._options.group
        if "group" in self.roles:
            group = self._group(row[len(self.selector.positions)])
        return example._replace(slice=place, group=group) if place or group else example

    def _group(self, cell: str) -> str:
        position = self.roles["group"]
        if self.cells.is_missing(cell):
            raise BadCell(position, cell, NO_NAME)
        group = self.cells.key(cell)
        first = self._names.groups.setdefault(group, cell)
        if equal_only_as_numbers(first, cell):
            problem = f"and {quoted(first)} are one number, so two groups may be merged"
            raise BadCell(position, cell, f"{problem}; spell each in one way, as text")
        return group

    def _check_missing(self, results: Row) -> None:
        """Refuse a missing result that --missing cannot stand for."""
        positions = self.grader.positions
        policy = self._options.missing
        if self.result_kind == "label" and self.cells.is_missing(results[0]) and policy != "drop":
            fix = Message("fill it in, add ", _DROP, ", or see ", Setting("na"))
            raise BadCell(positions[0], results[0], "is a missing label; ", fix)
        if policy == "drop" and "judge" in self.roles:
            harm = "would discard the row's trusted grade"
            if self.cells.is_missing(results[0]):
                harm = "would leave it out of the judge's mean alone"
            problem = Message("is missing, and ", _DROP, f" {harm}; drop that")
            raise BadCell(positions[-1], results[-1], problem)
        if policy == "error":
            problem = Message("is missing; fill it in, or use ", Setting("missing", "worst"))
            raise BadCell(positions[-1], results[-1], problem)

    def _chosen_grader(self) -> Grader:
        options, cells, roles = self._options, self.cells, self.roles
        if self.result_kind == "prediction":
            return PredictionGrader(cells, roles["prediction"])
        if self.result_kind != "label":
            is_score = self.result_kind == "score"
            own = ScoreGrader(options, cells, roles[self.result_kind], is_score)
            if "judge" not in roles:
                return own
            return JudgeGrader(own, ScoreGrader(options, cells, roles["judge"], is_score))
        positions = roles["label"], roles["prediction"]
        if options.grading in ("errors", "values"):
            return ErrorGrader(options, cells, positions)
        labels = LabelGrader(options, cells, positions, self._names.labels)
        return RankGrader(options, cells, labels) if options.grading == "ranked" else labels
