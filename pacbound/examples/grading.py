"""Turns the cells of one row into a loss in [0, 1], or None where the result is missing."""

import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from itertools import repeat

from pacbound.errors import FileError, quoted
from pacbound.examples.example import FINE, ONE, ZERO, Reading, Role
from pacbound.numerics.rounding import EXACT
from pacbound.readers.cells import Cells, is_fraction, is_whole
from pacbound.readers.columns import listing

_VALUES_REMEMBERED = 20_000


class BadCell(Exception):
    """The caller adds the file, the line and the column's name."""

    def __init__(self, role: Role, cell: str, problem: str) -> None:
        super().__init__(f"{quoted(cell.strip())} {problem}")
        self.role = role


def near_miss(label: str, prediction: str) -> str | None:
    """Why a wrong prediction may have been meant as the right one, if it may."""
    if label.casefold() == prediction.casefold():
        return "case"
    ours, theirs = (unicodedata.normalize("NFKC", text).rstrip(".") for text in (label, prediction))
    return "spelling" if ours.casefold() == theirs.casefold() else None


class ScoreGrader:
    """For a column of scores or losses."""

    def __init__(self, reading: Reading, cells: Cells, role: Role) -> None:
        self._cells, self._role = cells, role
        self._low, self._high = reading.range or (ZERO, ONE)
        self._span = EXACT.subtract(self._high, self._low)

    def read(self, cell: str) -> tuple[Decimal | None, Decimal | None]:
        """The number in a cell, and its loss."""
        if self._cells.is_missing(cell):
            return None, None
        value = self._value(cell)
        return value, self._losses([value])[0]

    def plain_losses(self, cells: Sequence[str]) -> list[Decimal] | None:
        """The losses of many cells at once, or None if any needs a closer look."""
        values = self._cells.plain(cells)
        in_range = values and self._low <= min(values) and max(values) <= self._high
        return self._losses(values) if values and in_range else None

    def _losses(self, values: list[Decimal]) -> list[Decimal]:
        ends = (
            (repeat(self._high), values) if self._role == "score" else (values, repeat(self._low))
        )
        return list(map(FINE.divide, map(EXACT.subtract, *ends), repeat(self._span)))

    def _value(self, cell: str) -> Decimal:
        readings = self._cells.readings(cell)
        if not readings and cell.rstrip().endswith("%"):
            if self._high > 1:
                raise BadCell(self._role, cell, "is a percentage, read as a share; use --range 0 1")
            readings = tuple(EXACT.scaleb(n, -2) for n in self._cells.readings(cell.rstrip()[:-1]))
        possible = [value for value in readings if self._low <= value <= self._high]
        if len(possible) == 1:
            return possible[0]
        if possible:
            problem = f"may mean {possible[0]} or {possible[1]}; save it without grouping, as CSV"
        elif readings:
            problem = (
                f"is outside {self._low} to {self._high}; "
                "give the smallest and largest possible values with --range LO HI"
            )
        else:
            problem = "is not a number; mend it, or add --na if it means missing"
        raise BadCell(self._role, cell, problem)


class LabelGrader:
    """For labels and predictions. It watches for signs that a column is the wrong one."""

    def __init__(self, reading: Reading, cells: Cells) -> None:
        self._cells = cells
        self._threshold = reading.threshold
        self._ignore_case = reading.ignore_case
        self._labels: set[str] = set()
        self._predictions: set[str] = set()
        self._any_right = False

    def key(self, cell: str) -> str:
        key = self._cells.key(cell)
        return key.casefold() if self._ignore_case else key

    def read(self, label_cell: str, prediction_cell: str) -> tuple[str | None, str | None]:
        """The label and the prediction as they are compared."""
        label = None if self._cells.is_missing(label_cell) else self.key(label_cell)
        if self._threshold is not None and label not in ("0", "1", None):
            raise BadCell("label", label_cell, "is not 0 or 1, as --threshold needs; recode it")
        prediction = self._prediction(prediction_cell)
        self._any_right |= label is not None and label == prediction
        for value, seen in ((label, self._labels), (prediction, self._predictions)):
            if value is not None and len(seen) < _VALUES_REMEMBERED:
                seen.add(value)
        return label, prediction

    def check(self, name: str, column: str) -> None:
        """Refuse predictions that cannot be predictions of these labels."""
        if self._threshold is not None or not self._labels or not self._predictions:
            return
        where = f"{name}, column {quoted(column)}"
        fractions = sorted(filter(is_fraction, self._predictions))
        if fractions and all(map(is_whole, self._labels)):
            raise FileError(
                f"{where} holds fractions such as {fractions[0]} beside whole labels; "
                "if they are probabilities add --threshold 0.5, else check --prediction"
            )
        folded = {label.casefold() for label in self._labels}
        if not self._any_right and folded.isdisjoint(map(str.casefold, self._predictions)):
            raise FileError(
                f"{where} ({listing(sorted(self._predictions), 3)}) shares no value with the "
                f"labels ({listing(sorted(self._labels), 3)}); check --label and --prediction, "
                "or add --threshold for probabilities"
            )

    def _prediction(self, cell: str) -> str | None:
        if self._cells.is_missing(cell):
            return None
        if self._threshold is None:
            return self.key(cell)
        shift = -2 if cell.rstrip().endswith("%") else 0
        readings = self._cells.readings(cell.rstrip().removesuffix("%"))
        classes = {EXACT.scaleb(value, shift) >= self._threshold for value in readings}
        if len(classes) != 1:
            raise BadCell("prediction", cell, "is not one plain number, as --threshold needs")
        return str(int(classes.pop()))
