"""Grades predictions of classes, and watches for signs that a column is the wrong one."""

import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pacbound.doubts import Doubt, Unknown
from pacbound.errors import FileError, quoted
from pacbound.examples import MISSING, ONE, ZERO, Counted, Example, Reading
from pacbound.numerics.rounding import EXACT
from pacbound.readers.cells import Cells, is_fraction, is_whole
from pacbound.readers.columns import listing
from pacbound.readers.table import Row
from pacbound.rows.grading import BadCell, Grader

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_VALUES_REMEMBERED = 20_000
_YES = ("1", "yes", "y", "t", "pos", "positive")
_REGRESSION = "for a regression use --metric mae with --range, or --metric p90"


class LabelsSeen:
    """The values in the columns of labels and predictions, in all the files of one table."""

    def __init__(self) -> None:
        self.labels: set[str] = set()
        self.predictions: set[str] = set()
        self.any_right = self.any_positive = False
        #: The label of --positive, as cells are compared with it.
        self.positive: str | None = None

    def check(self, place: str, positive: str | None) -> list[str]:
        """Refuse predictions that cannot be predictions of these labels, or give a notice."""
        if positive is not None and not self.any_positive:
            labels = listing(sorted(self.labels), 8)
            raise FileError(f"--positive {quoted(positive)} is in no row; the labels are {labels}")
        if not self.labels or not self.predictions:
            return []
        fractions = sorted(filter(is_fraction, self.predictions))
        if fractions and all(map(is_whole, self.labels)):
            fix = "if they are probabilities add --threshold 0.5, else check --prediction"
            is_binary = len(self.labels) <= 2 and ("1" in self.labels or fractions[0][:2] == "0.")
            raise FileError(
                f"{place} holds fractions such as {fractions[0]} beside whole labels; "
                f"{fix if is_binary else _REGRESSION}"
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

    def doubts(self, name: str) -> list[Doubt]:
        """All that is not the label of --positive counts as negative, which may hide errors."""
        if (positive := self.positive) is None:
            return []
        yeses = sorted(label for label in self.labels if label.casefold() in _YES)
        if strays := sorted(self.predictions - self.labels - {positive}):
            cause = f"the predictions {listing(strays, 3)} are no label, and count as negative"
            fix = "check --prediction, add --threshold for scores, or list them in --na"
        elif positive in yeses and len(yeses) > 1:
            cause = f"the labels {listing(yeses)} all read as yes, but only one counts as positive"
            fix = "spell each class in one way"
        else:
            return []
        return [Doubt("stray-labels", f"{name}: {cause}", fix, Unknown())]


class LabelGrader(Grader):
    """Where there are two classes, its examples call the positive one "1" and the other "0"."""

    def __init__(
        self, reading: Reading, cells: Cells, positions: tuple[int, int], seen: LabelsSeen
    ) -> None:
        self.positions, self._cells, self._seen = positions, cells, seen
        self._threshold, self._ignore_case = reading.threshold, reading.ignore_case
        self.has_numbers = self._threshold is not None
        self._positive = None if reading.positive is None else self.key(reading.positive)
        seen.positive = self._positive
        self._is_binary = self.has_numbers or reading.grading in ("binary", "ranked")

    def key(self, cell: str) -> str:
        key = self._cells.key(cell)
        return key.casefold() if self._ignore_case else key

    def understood(self, position: int, cell: str) -> str | None:
        """A cell as filters and slices see it. None if it is missing."""
        if self._cells.is_missing(cell):
            return None
        if self._threshold is None or position == self.positions[0]:
            return self.key(cell)
        shift = -2 if cell.rstrip().endswith("%") else 0
        if shift and self._threshold > 1:
            raise BadCell(position, cell, "is a percentage; give --threshold with % too")
        readings = self._cells.readings(cell.rstrip().removesuffix("%"))
        classes = {EXACT.scaleb(value, shift) >= self._threshold for value in readings}
        if len(classes) != 1:
            raise BadCell(position, cell, "is not one plain number, as --threshold needs")
        return str(int(classes.pop()))

    def note(self, cells: Row) -> None:
        seen, cells = self._seen, cells[:1] if self.has_numbers else cells
        keys = list(map(self.understood, self.positions, cells))
        for key, known in zip(keys, (seen.labels, seen.predictions), strict=False):
            if key is not None and len(known) < _VALUES_REMEMBERED:
                known.add(key)
        seen.any_right |= keys[0] is not None and keys[:1] == keys[1:]
        seen.any_positive |= self._positive in keys

    def label(self, cell: str) -> str | None:
        self.note((cell,))
        return self._class(self.positions[0], cell)

    def grade(self, cells: Row) -> tuple[Example, str]:
        self.note(cells)
        label, prediction = map(self._class, self.positions, cells)
        if label is None or prediction is None:
            return Example(ONE, ZERO, label, prediction), "missing"
        if label != prediction:
            return Example(ONE, ONE, label, prediction), _near_miss(label, prediction)
        is_respelt = not self._is_binary and equal_only_as_numbers(*cells)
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

    def _class(self, position: int, cell: str) -> str | None:
        key, is_label = self.understood(position, cell), position == self.positions[0]
        if key is None or not self._is_binary or (self.has_numbers and not is_label):
            return key
        problem = None
        if not is_label and is_fraction(key) and not is_fraction(self._positive or ""):
            problem = (
                "is a score, but this metric needs a class; add --threshold, or use --metric auc"
            )
        elif self._positive is None and key not in ("0", "1"):
            other = "" if is_label else "add --threshold if it is a score, else "
            problem = f"is not 0 or 1; {other}name the positive class with --positive"
        elif self._positive not in (None, key) and _near_miss(str(self._positive), key) != "kept":
            # Counted as a negative, it would hide a false positive.
            problem = "is nearly the label of --positive; mend it, or add --ignore-case"
        if problem:
            raise BadCell(position, cell, problem)
        return key if self._positive is None else str(int(key == self._positive))


class PredictionGrader(Grader):
    """For rows without labels, of which it can only be asked whether two models agree."""

    def __init__(self, cells: Cells, position: int) -> None:
        self.positions, self._cells = (position,), cells

    def grade(self, cells: Row) -> tuple[Example, str]:
        if self._cells.is_missing(cells[0]):
            return MISSING, "missing"
        return Example(ZERO, ZERO, prediction=self._cells.key(cells[0])), "kept"


def _near_miss(label: str, prediction: str) -> str:
    """Why a wrong prediction may have been meant as the right one, if it may."""
    if label.casefold() == prediction.casefold():
        return "case"
    ours, theirs = (unicodedata.normalize("NFKC", text).rstrip(".") for text in (label, prediction))
    return "spelling" if ours.casefold() == theirs.casefold() else "kept"


def equal_only_as_numbers(label: str, prediction: str) -> bool:
    """007 and 7 may be two codes, and 3.1 and 3.10 two versions. 1 and 1.0 are one class."""
    if label == prediction:
        return False
    ours, theirs = (re.sub(r"[.,]0*(e\+00)?$", "", cell.strip()) for cell in (label, prediction))
    return ours != theirs and all(re.fullmatch(r"[-+\d.,eE]+", text) for text in (ours, theirs))
