"""Graders for columns of numbers: scores, losses, measurements and a regression's errors."""

from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING

from pacbound.examples import MISSING, ONE, ZERO, Counted, Example, Reading, Run, Scale
from pacbound.numerics.rounding import EXACT
from pacbound.readers.cells import Cells
from pacbound.readers.table import Row
from pacbound.rows.grading import BadCell, Grader
from pacbound.rows.labels import LabelGrader

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

#: For numbers that need no range. It keeps every one within a float's.
_ANY_NUMBER = Decimal("-1e300"), Decimal("1e300")


class _NumberGrader(Grader):
    def __init__(self, reading: Reading, cells: Cells, positions: tuple[int, ...]) -> None:
        self.positions, self._cells, self._reading = positions, cells, reading
        needs_range = reading.grading not in ("values", "ranked")
        self._low, self._high = reading.range or ((ZERO, ONE) if needs_range else _ANY_NUMBER)

    def are_usual(self, values: "NDArray[np.floating]") -> "NDArray[np.bool_]":
        import numpy as np

        largest = float(np.finfo(values.dtype).max)  # The ends must fit the type of the values.
        low, high = max(float(self._low), -largest), min(float(self._high), largest)
        return (values >= low) & (values <= high)

    def in_bulk(self, like: Example, values: "NDArray[np.floating]") -> Iterator[Counted]:
        yield Run(like, values, None)

    def _number(self, cell: str, position: int) -> Decimal | None:
        """The one number in the range that a cell can stand for. None if it is missing."""
        if self._cells.is_missing(cell):
            return None
        readings, low, high = self._cells.readings(cell), self._low, self._high
        if not readings and cell.rstrip().endswith("%"):
            if high > 1 and (self._reading.range or self._reading.grading == "values"):
                raise BadCell(position, cell, "is a percentage, read as a share; use --range 0 1")
            readings = tuple(EXACT.scaleb(n, -2) for n in self._cells.readings(cell.rstrip()[:-1]))
        possible = [value for value in readings if low <= value <= high]
        if len(possible) == 1:
            return possible[0]
        problem = "is not a number; mend it, or add --na if it means missing"
        if possible:
            problem = f"may mean {possible[0]} or {possible[1]}; save it without grouping, as CSV"
        elif readings:
            fix = "give the smallest and largest possible values with --range LO HI"
            problem = f"is outside {low} to {high}; {fix}"
        raise BadCell(position, cell, problem)


class ScoreGrader(_NumberGrader):
    """For one column of scores or losses."""

    def __init__(self, reading: Reading, cells: Cells, position: int, is_score: bool) -> None:
        super().__init__(reading, cells, (position,))
        low, high = self._low, self._high
        self._scale = Scale(high, low) if is_score else Scale(low, high)
        # In a narrow range far from zero, a float has too few digits left.
        is_wide = max(abs(float(low)), abs(float(high))) <= 16 * float(EXACT.subtract(high, low))
        self.has_numbers = is_wide and reading.grading != "attempts"

    def grade(self, cells: Row) -> tuple[Example, str]:
        if (value := self._number(cells[0], self.positions[0])) is None:
            return MISSING, "missing"
        (loss,) = self._scale.losses([value])
        if self._reading.grading == "attempts" and loss not in (ZERO, ONE):
            problem = "is neither a success nor a failure; grade each attempt as 0 or 1"
            raise BadCell(self.positions[0], cells[0], problem)
        return Example(loss, loss, value=value), "kept"

    def in_bulk(self, like: Example, values: "NDArray[np.floating]") -> Iterator[Counted]:
        yield Run(like, values, self._scale)


class JudgeGrader(Grader):
    """For a trusted grade, which most rows lack, and a judge's on the same scale."""

    def __init__(self, trusted: ScoreGrader, judge: ScoreGrader) -> None:
        self._trusted, self._judge = trusted, judge
        self.positions = (*trusted.positions, *judge.positions)

    def grade(self, cells: Row) -> tuple[Example, str]:
        (trusted, _), (judge, mark) = self._trusted.grade(cells[:1]), self._judge.grade(cells[1:])
        return trusted._replace(baseline=(judge.worst, judge.best)), mark


class ErrorGrader(_NumberGrader):
    """For the absolute difference of a regression's labels and predictions."""

    def grade(self, cells: Row) -> tuple[Example, str]:
        label, prediction = map(self._number, cells, self.positions)
        # As text, the label shows whether two files are of the same examples.
        key = None if label is None else str(EXACT.normalize(label) or ZERO)
        if label is None or prediction is None:
            return MISSING._replace(label=key), "missing"
        error = EXACT.abs(EXACT.subtract(prediction, label))
        (loss,) = Scale(ZERO, EXACT.subtract(self._high, self._low)).losses([error])
        return Example(loss, loss, key, value=error), "kept"


class RankGrader(_NumberGrader):
    """For a class and a score that is to be higher on the positive one."""

    has_numbers = True

    def __init__(self, reading: Reading, cells: Cells, labels: LabelGrader) -> None:
        super().__init__(reading, cells, labels.positions)
        self._labels = labels

    def grade(self, cells: Row) -> tuple[Example, str]:
        label, value = self._labels.label(cells[0]), self._number(cells[1], self.positions[1])
        if label is None or value is None:
            return MISSING._replace(label=label), "missing"
        return Example(ZERO, ZERO, label, value=value), "kept"

    def note(self, cells: Row) -> None:
        self._labels.note(cells[:1])
