"""Grades predictions of classes."""

from typing import TYPE_CHECKING

from pacbound.examples import MISSING, ONE, ZERO, Example
from pacbound.messages import Message, Setting, Text
from pacbound.readers.cells import Cells, is_fraction
from pacbound.readers.table import Row
from pacbound.rows.grading import BadCell, GradeMark, Grader
from pacbound.rows.labels_seen import LabelsSeen
from pacbound.rows.matching import Matcher, equal_only_as_numbers, near_miss, near_miss_fix
from pacbound.rows.numbers import is_percentage, numbers_in
from pacbound.rows.read_options import ReadOptions

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_THRESHOLD = Setting("threshold")


class LabelGrader(Grader):
    """Where there are two classes, its examples call the positive one "1" and the other "0"."""

    def __init__(
        self, options: ReadOptions, cells: Cells, positions: tuple[int, int], seen: LabelsSeen
    ) -> None:
        self.positions = positions
        self._cells = cells
        self._seen = seen
        self._options = options
        self._threshold = options.threshold
        self._matcher = Matcher(options.match, options.ignore_case, cells)
        #: Returns the text by which a label is compared with others.
        self.key = self._matcher.key
        self.is_missing = self._matcher.is_missing
        self._is_default_match = options.match is None
        self.has_numbers = self._threshold is not None
        self._positive = None if options.positive is None else self.key(options.positive)
        seen.positive = self._positive
        self._is_binary = self.has_numbers or options.grading in ("binary", "ranked")

    def understood(self, position: int, cell: str) -> str | None:
        """Return a cell as filters and slices see it, or None if it is missing."""
        if self.is_missing(cell):
            return None
        if self._matcher.is_multi_hot(cell):
            problem = "has a 0 or 1 for each class, and is no set; list the classes that apply"
            raise BadCell(position, cell, problem, ", or use ", Setting("match", "text"))
        if self._threshold is None or position == self.positions[0]:
            return self.key(cell)
        if is_percentage(cell) and self._threshold > 1:
            raise BadCell(position, cell, "is a percentage; give ", _THRESHOLD, " with % too")
        classes = {value >= self._threshold for value in numbers_in(cell, self._cells)}
        if len(classes) != 1:
            raise BadCell(position, cell, "is not one plain number, as ", _THRESHOLD, " needs")
        return str(int(classes.pop()))

    def note(self, cells: Row) -> None:
        classes = cells[:1] if self.has_numbers else cells
        self._seen.add(*map(self.understood, self.positions, classes))

    def label(self, cell: str) -> str | None:
        """Return the class in a cell of the labels' column, or None if it is missing."""
        return self._class(self.positions[0], cell)

    def grade(self, cells: Row) -> tuple[Example, GradeMark]:
        label, prediction = map(self._class, self.positions, cells)
        if label is None or prediction is None:
            return Example(ONE, ZERO, label, prediction), "missing"
        if label != prediction:
            mark = near_miss(label, prediction)
            if mark == "kept" and not self._is_binary:  # A key may hide how a cell was spelt.
                mark = near_miss(*map(str.strip, cells))
            return Example(ONE, ONE, label, prediction, is_near_miss=mark != "kept"), mark
        if self._matcher.takes_empty and not cells[1].strip():
            return Example(ZERO, ZERO, label, prediction, doubted=True), "empty"
        is_respelt = (
            self._is_default_match and not self._is_binary and equal_only_as_numbers(*cells)
        )
        return Example(ZERO, ZERO, label, prediction), "number" if is_respelt else "kept"

    def classes_of(self, values: "NDArray[np.floating]") -> "NDArray[np.int8]":
        import numpy as np

        threshold = float(self._threshold or 0)
        # A float that equals the threshold may have been written just above or below it.
        classes = (values < threshold) + 2 * (values > threshold)
        return np.where(np.isfinite(values), classes, 0).astype(np.int8)

    def _class(self, position: int, cell: str) -> str | None:
        key = self.understood(position, cell)
        is_label = position == self.positions[0]
        if key is None or not self._is_binary or (self.has_numbers and not is_label):
            return key
        if problem := self._not_one_of_two(key, is_label):
            raise BadCell(position, cell, problem)
        return key if self._positive is None else str(int(key == self._positive))

    def _not_one_of_two(self, key: str, is_label: bool) -> Text | None:
        """Return why a class cannot be taken as the positive or the negative one, if it cannot."""
        if not is_label and is_fraction(key) and not is_fraction(self._positive or ""):
            fix = Message("add ", _THRESHOLD, ", or use ", Setting("metric", "auc"))
            return Message("is a score, but this metric needs a class; ", fix)
        if self._positive is None and key not in ("0", "1"):
            other_fix = "" if is_label else Message("add ", _THRESHOLD, " if it is a score, else ")
            fix = Message("name the positive class with ", Setting("positive"))
            return Message("is not 0 or 1; ", other_fix, fix)
        mark = "kept" if self._positive in (None, key) else near_miss(str(self._positive), key)
        if mark != "kept":  # Counted as a negative, it would hide a false positive.
            fix = Message(near_miss_fix(mark, self._options))
            if mark == "case":
                fix = Message("mend it, or ", fix)
            return Message("is nearly the label of ", Setting("positive"), "; ", fix)
        return None


class PredictionGrader(Grader):
    """For rows without labels, of which it can only be asked whether two models agree."""

    def __init__(self, cells: Cells, position: int) -> None:
        self.positions = (position,)
        self._cells = cells

    def grade(self, cells: Row) -> tuple[Example, GradeMark]:
        if self._cells.is_missing(cells[0]):
            return MISSING, "missing"
        return Example(ZERO, ZERO, prediction=self._cells.key(cells[0])), "kept"
