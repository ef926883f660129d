"""Looks at the labels and predictions of a table for signs that a column is the wrong one."""

from pacbound.doubts import Doubt, Unknown
from pacbound.errors import FileError, quoted
from pacbound.messages import Message, Setting
from pacbound.readers.cells import is_fraction, is_whole
from pacbound.readers.columns import listing

_VALUES_REMEMBERED = 20_000
_YES = ("1", "yes", "y", "t", "pos", "positive")
_REGRESSION = Message(
    "for a regression use ",
    Setting("metric", "mae"),
    " with ",
    Setting("range"),
    ", or ",
    Setting("metric", "p90"),
)
_PROBABILITIES = Message(
    "if they are probabilities add ",
    Setting("threshold", 0.5),
    ", else check ",
    Setting("prediction"),
)
_OTHER_COLUMNS = Message(
    "check ",
    Setting("label"),
    " and ",
    Setting("prediction"),
    ", or add ",
    Setting("threshold"),
    " for probabilities",
)
_STRAYS = Message(
    "check ",
    Setting("prediction"),
    ", add ",
    Setting("threshold"),
    " for scores, or list them in ",
    Setting("na"),
)


class LabelsSeen:
    """The values in the columns of labels and predictions, in all the files of one table."""

    def __init__(self) -> None:
        self._labels: set[str] = set()
        self._predictions: set[str] = set()
        self._any_right = False
        self._any_positive = False
        #: The label of --positive, as cells are compared with it.
        self.positive: str | None = None

    def add(self, label: str | None, prediction: str | None = None) -> None:
        for key, known in ((label, self._labels), (prediction, self._predictions)):
            if key is not None and len(known) < _VALUES_REMEMBERED:
                known.add(key)
        self._any_right |= label is not None and label == prediction
        self._any_positive |= self.positive in (label, prediction)

    def check(self, place: str, positive: str | None, are_answers: bool = False) -> list[str]:
        """Refuse predictions that cannot be predictions of these labels, or return notices.

        The user says that they are answers by choosing how they are matched.
        """
        if positive is not None and not self._any_positive:
            labels = listing(sorted(self._labels), 8)
            problem = f" {quoted(positive)} is in no row; the labels are {labels}"
            raise FileError(Setting("positive"), problem)
        if not self._labels or not self._predictions:
            return []
        fractions = [] if are_answers else sorted(filter(is_fraction, self._predictions))
        if fractions and all(map(is_whole, self._labels)):
            could_be_chances = "1" in self._labels or fractions[0].startswith("0.")
            is_binary = len(self._labels) <= 2 and could_be_chances
            raise FileError(
                f"{place} holds fractions such as {fractions[0]} beside whole labels; ",
                _PROBABILITIES if is_binary else _REGRESSION,
            )
        is_regression = bool(fractions) and any(map(is_fraction, self._labels))
        folded = {label.casefold() for label in self._labels}
        if not self._any_right and folded.isdisjoint(map(str.casefold, self._predictions)):
            fix = _REGRESSION if is_regression else _OTHER_COLUMNS
            if not _without_commas(self._labels).isdisjoint(_without_commas(self._predictions)):
                fix = Message("if commas only group their digits, add ", Setting("match", "number"))
            raise FileError(
                f"{place} ({listing(sorted(self._predictions), 3)}) shares no value with the "
                f"labels ({listing(sorted(self._labels), 3)}); ",
                fix,
            )
        if is_regression and len(fractions) > 20:
            return [f"{place}: only a prediction that equals its label is right; {_REGRESSION}."]
        return []

    def doubts(self, name: str) -> list[Doubt]:
        """All that is not the label of --positive counts as negative, which may hide errors."""
        if self.positive is None:
            return []
        if strays := sorted(self._predictions - self._labels - {self.positive}):
            cause = f"the predictions {listing(strays, 3)} are no label, and count as negative"
            return [Doubt("stray-labels", f"{name}: {cause}", _STRAYS, Unknown())]
        yeses = sorted(label for label in self._labels if label.casefold() in _YES)
        if self.positive in yeses and len(yeses) > 1:
            cause = f"the labels {listing(yeses)} all read as yes, but only one counts as positive"
            fix = "spell each class in one way"
            return [Doubt("stray-labels", f"{name}: {cause}", fix, Unknown())]
        return []


def _without_commas(values: set[str]) -> set[str]:
    return {value.replace(",", "") for value in values}
