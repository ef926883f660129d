"""Turns the result cells of one row into an example with a loss in [0, 1]."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING

from pacbound.errors import FileError, quoted
from pacbound.examples.example import (
    MISSING,
    ONE,
    ZERO,
    Counted,
    Example,
    Reading,
    Role,
    Run,
    Scale,
)
from pacbound.numerics.rounding import EXACT
from pacbound.readers.cells import Cells, is_fraction, is_whole
from pacbound.readers.columns import listing
from pacbound.readers.table import Row

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_VALUES_REMEMBERED = 20_000
_REGRESSION = "for a regression use --metric mae with --range, or --metric p90"


class BadCell(Exception):
    """The caller adds the file, the line and the column's name."""

    def __init__(self, position: int, cell: str, problem: str) -> None:
        super().__init__(f"{quoted(cell.strip())} {problem}")
        self.position = position


class Grader(ABC):
    """Reads the columns at `positions`, which hold a row's result."""

    positions: tuple[int, ...]
    #: Whether the last of those columns holds numbers that `in_bulk` can take as floats.
    has_numbers = False

    @abstractmethod
    def grade(self, cells: Row) -> tuple[Example, str]:
        """The example, and a mark for the account of rows such as "kept" or "missing"."""

    def understood(self, position: int, cell: str) -> str | None:
        """A result cell as filters and slices see it. None if it is missing."""
        raise NotImplementedError

    def are_usual(self, values: "NDArray[np.floating]") -> "NDArray[np.bool_]":
        """Which values need no closer look than a float gives."""
        raise NotImplementedError

    def in_bulk(self, like: Example, values: "NDArray[np.floating]") -> Iterator[Counted]:
        """The examples that differ from `like` in having these usual values."""
        raise NotImplementedError


class ScoreGrader(Grader):
    """For a column of scores or losses."""

    def __init__(self, reading: Reading, cells: Cells, role: Role, position: int) -> None:
        self.positions, self._cells = (position,), cells
        low, high = self._low, self._high = reading.range or (ZERO, ONE)
        self._scale = Scale(high, low) if role == "score" else Scale(low, high)
        # In a narrow range far from zero, a float has too few digits left.
        self.has_numbers = max(abs(float(low)), abs(float(high))) <= 16 * float(high - low)

    def grade(self, cells: Row) -> tuple[Example, str]:
        if self._cells.is_missing(cells[0]):
            return MISSING, "missing"
        value = number_in(cells[0], self.positions[0], self._cells, self._low, self._high)
        (loss,) = self._scale.losses([value])
        return Example(loss, loss, value=value), "kept"

    def are_usual(self, values: "NDArray[np.floating]") -> "NDArray[np.bool_]":
        return (values >= float(self._low)) & (values <= float(self._high))

    def in_bulk(self, like: Example, values: "NDArray[np.floating]") -> Iterator[Counted]:
        yield Run(like, values, self._scale)


def number_in(cell: str, position: int, cells: Cells, low: Decimal, high: Decimal) -> Decimal:
    """The one number in a range that a cell can stand for."""
    readings = cells.readings(cell)
    if not readings and cell.rstrip().endswith("%"):
        if high > 1:
            raise BadCell(position, cell, "is a percentage, read as a share; use --range 0 1")
        readings = tuple(EXACT.scaleb(n, -2) for n in cells.readings(cell.rstrip()[:-1]))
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


class LabelsSeen:
    """The values in the columns of labels and predictions, in all the files of one table."""

    def __init__(self) -> None:
        self.labels: set[str] = set()
        self.predictions: set[str] = set()
        self.any_right = False

    def check(self, place: str) -> list[str]:
        """Refuse predictions that cannot be predictions of these labels, or give a notice."""
        if not self.labels or not self.predictions:
            return []
        fractions = sorted(filter(is_fraction, self.predictions))
        if fractions and all(map(is_whole, self.labels)):
            fix = "if they are probabilities add --threshold 0.5, else check --prediction"
            raise FileError(
                f"{place} holds fractions such as {fractions[0]} beside whole labels; "
                f"{fix if self.labels <= {'0', '1'} else _REGRESSION}"
            )
        is_regression = bool(fractions) and any(map(is_fraction, self.labels))
        folded = {label.casefold() for label in self.labels}
        if not self.any_right and folded.isdisjoint(map(str.casefold, self.predictions)):
            fix = "check --label and --prediction, or add --threshold for probabilities"
            raise FileError(
                f"{place} ({listing(sorted(self.predictions), 3)}) shares no value with the labels "
                f"({listing(sorted(self.labels), 3)}); {_REGRESSION if is_regression else fix}"
            )
        if is_regression and len(fractions) > 20:
            return [f"{place}: only a prediction that equals its label is right; {_REGRESSION}."]
        return []


class LabelGrader(Grader):
    """For labels and predictions."""

    def __init__(
        self, reading: Reading, cells: Cells, roles: Mapping[Role, int], seen: LabelsSeen
    ) -> None:
        self.positions, self._cells = (roles["label"], roles["prediction"]), cells
        self._threshold, self._ignore_case = reading.threshold, reading.ignore_case
        self.has_numbers = self._threshold is not None
        self._seen = seen

    def key(self, cell: str) -> str:
        key = self._cells.key(cell)
        return key.casefold() if self._ignore_case else key

    def understood(self, position: int, cell: str) -> str | None:
        if self._cells.is_missing(cell):
            return None
        if self._threshold is None:
            return self.key(cell)
        if position == self.positions[0]:
            if (label := self.key(cell)) not in ("0", "1"):
                raise BadCell(position, cell, "is not 0 or 1, as --threshold needs; recode it")
            return label
        shift = -2 if cell.rstrip().endswith("%") else 0
        readings = self._cells.readings(cell.rstrip().removesuffix("%"))
        classes = {EXACT.scaleb(value, shift) >= self._threshold for value in readings}
        if len(classes) != 1:
            raise BadCell(position, cell, "is not one plain number, as --threshold needs")
        return str(int(classes.pop()))

    def grade(self, cells: Row) -> tuple[Example, str]:
        label, prediction = map(self.understood, self.positions, cells)
        for value, seen in ((label, self._seen.labels), (prediction, self._seen.predictions)):
            if value is not None and len(seen) < _VALUES_REMEMBERED:
                seen.add(value)
        if label is None or prediction is None:
            return Example(ONE, ZERO, label, prediction), "missing"
        if label != prediction:
            return Example(ONE, ONE, label, prediction), _near_miss(label, prediction)
        self._seen.any_right = True
        is_respelt = self._threshold is None and _equal_only_as_numbers(*cells)
        return Example(ZERO, ZERO, label, prediction), "number" if is_respelt else "kept"

    def are_usual(self, values: "NDArray[np.floating]") -> "NDArray[np.bool_]":
        threshold = float(self._threshold or 0)
        return (abs(values) < float("inf")) & ((values < threshold) | (values > threshold))

    def in_bulk(self, like: Example, values: "NDArray[np.floating]") -> Iterator[Counted]:
        positives = int((values > float(self._threshold or 0)).sum())
        for prediction, count in (("1", positives), ("0", len(values) - positives)):
            loss = ZERO if prediction == like.label else ONE
            if count:
                yield like._replace(worst=loss, best=loss, prediction=prediction), count


def _near_miss(label: str, prediction: str) -> str:
    """Why a wrong prediction may have been meant as the right one, if it may."""
    if label.casefold() == prediction.casefold():
        return "case"
    ours, theirs = (unicodedata.normalize("NFKC", text).rstrip(".") for text in (label, prediction))
    return "spelling" if ours.casefold() == theirs.casefold() else "kept"


def _equal_only_as_numbers(label: str, prediction: str) -> bool:
    """007 and 7 may be two codes, and 3.1 and 3.10 two versions. 1 and 1.0 are one class."""
    if label == prediction:
        return False
    ours, theirs = (re.sub(r"[.,]0*(e\+00)?$", "", cell.strip()) for cell in (label, prediction))
    return ours != theirs and all(re.fullmatch(r"[-+\d.,eE]+", text) for text in (ours, theirs))
