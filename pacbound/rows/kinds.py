"""Works out what a row comes to: whether it is kept, its slice and group, and its result."""

from contextlib import suppress
from functools import lru_cache

from pacbound.errors import quoted
from pacbound.examples import MISSING, OF_TEXTS, Example, ResultKind, Slice
from pacbound.messages import Message, Setting
from pacbound.readers.cells import Cells
from pacbound.readers.table import Row, Table
from pacbound.rows.amounts import RatioGrader, TextGrader, weight_in
from pacbound.rows.block import Kind
from pacbound.rows.grading import BadCell, Grader
from pacbound.rows.labels import LabelGrader, PredictionGrader
from pacbound.rows.matching import equal_only_as_numbers
from pacbound.rows.numbers import count_in
from pacbound.rows.read_options import ReadOptions, Role
from pacbound.rows.roles import choose_columns
from pacbound.rows.scores import ErrorGrader, JudgeGrader, RankGrader, ScoreGrader
from pacbound.rows.selection import Names, Selector

#: For a cell of clusters or groups.
NO_NAME = Message("is missing; fill it in, or see ", Setting("na"))

_RESULT_KINDS: tuple[ResultKind, ...] = ("label", "score", "loss", "numerator", "prediction")
#: The roles of the columns that say how a row counts.
_KEYED: tuple[Role, ...] = ("group", "count", "weight")
_DROP = Setting("missing", "drop")


class RowReader:
    """Reads the columns of one table at `positions`: filters, slices, `_KEYED`, results."""

    def __init__(self, table: Table, options: ReadOptions, names: Names) -> None:
        self._options = options
        self._names = names
        self.cells = Cells(table.separator, options.na)
        self.roles = choose_columns(options, table)
        self.result_kind = next(kind for kind in _RESULT_KINDS if kind in self.roles)
        self.grader = self._chosen_grader()
        self.selector = Selector(table, options, self.cells, self.grader, names)
        self._select = lru_cache(2**15)(self.selector.select)
        self._keyed = [role for role in _KEYED if role in self.roles]
        keyed = [self.roles[role] for role in self._keyed]
        self.positions = [*self.selector.positions, *keyed, *self.grader.positions]

    def kind_of(self, row: Row) -> Kind:
        """Return a row's kind. One that cannot be read is refused only once it is counted."""
        try:
            return self._kind_of(row)
        except BadCell as problem:
            return Kind(None, "unreadable", problem=problem.with_traceback(None))

    def _kind_of(self, row: Row) -> Kind:
        results = row[-len(self.grader.positions) :]
        filters = row[: len(self.selector.positions)]
        place = self._select(filters)
        if place == "nearly kept":
            return Kind(None, "nearly kept", results=results, if_kept=self._if_kept(row))
        if isinstance(place, str):
            is_lost = place == "blank" and self._lacks_result(results)
            return Kind(None, "lost" if is_lost else place, results=results)
        return self._kept(row, place)

    def _lacks_result(self, results: Row) -> bool:
        if any(map(self.cells.is_missing, results)):
            return True
        with suppress(BadCell):  # A word may be mapped to NA.
            return bool(self._options.map) and self.grader.grade(results)[1] == "missing"
        return False

    def _kept(self, row: Row, place: Slice) -> Kind:
        results = row[-len(self.grader.positions) :]
        keys = dict(zip(self._keyed, row[len(self.selector.positions) :], strict=False))
        times = self._count(keys["count"]) if "count" in keys else 1
        if not times:
            return Kind(None, "uncounted")
        example, mark = self.grader.grade(results)
        if mark == "missing":
            self._check_missing(results)
            example = example._replace(dropped=self._options.missing == "drop")
        group = self._group(keys["group"]) if "group" in keys else self._options.group
        if place or group or times > 1:
            example = example._replace(slice=place, group=group, times=times)
        if "weight" in keys:
            assert self._options.cap is not None
            weight = weight_in(keys["weight"], self.roles["weight"], self.cells, self._options.cap)
            example = example._replace(weight=weight)
        return Kind(example, mark, results=results)

    def _if_kept(self, row: Row) -> Example | None:
        """Return the example of a row that is left out. An unreadable one would be missing."""
        try:
            return self._kept(
                row, self.selector.slice_of(row[: len(self.selector.positions)])
            ).example
        except BadCell:
            return MISSING

    def _count(self, cell: str) -> int:
        count = count_in(cell, self.cells)
        if count is None:
            problem = "is no count of examples; give a whole number from 0 to 10^12"
            raise BadCell(self.roles["count"], cell, problem)
        return count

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
        if self._lacks_label(results) and policy != "drop":
            weaker = Message("add ", _DROP, ", which leaves such rows out of the claim")
            fix = Message("fill it in, see ", Setting("na"), ", or ", weaker)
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

    def _lacks_label(self, results: Row) -> bool:
        if isinstance(self.grader, LabelGrader | TextGrader):
            return self.grader.is_missing(results[0])
        return self.result_kind == "label" and self.cells.is_missing(results[0])

    def _chosen_grader(self) -> Grader:
        options, cells, roles = self._options, self.cells, self.roles
        if self.result_kind == "prediction":
            return PredictionGrader(cells, roles["prediction"])
        if self.result_kind == "numerator":
            return RatioGrader(options, cells, (roles["denominator"], roles["numerator"]))
        if self.result_kind != "label":
            is_score = self.result_kind == "score"
            own = ScoreGrader(options, cells, roles[self.result_kind], is_score)
            if "judge" not in roles:
                return own
            return JudgeGrader(own, ScoreGrader(options, cells, roles["judge"], is_score))
        positions = roles["label"], roles["prediction"]
        if options.grading in OF_TEXTS:
            return TextGrader(options, cells, positions)
        if options.grading in ("errors", "values"):
            return ErrorGrader(options, cells, positions)
        labels = LabelGrader(options, cells, positions, self._names.labels)
        return RankGrader(options, cells, labels) if options.grading == "ranked" else labels
