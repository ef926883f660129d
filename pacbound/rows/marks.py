"""Counts what became of a file's rows, and words what the user should know of that."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from pacbound.doubts import (
    AnswersNearlyRight,
    Doubt,
    Effect,
    ExamplesChanged,
    ExamplesLost,
    RowsMarked,
    RowsMissing,
)
from pacbound.examples import Example
from pacbound.messages import Message, Setting
from pacbound.rows.block import Block, Kind, LeftOut, Mark
from pacbound.rows.grading import NearMiss
from pacbound.rows.matching import near_miss_fix
from pacbound.rows.read_options import ReadOptions

_WHERE = Setting("where")
_NOTICES: dict[Mark, str] = {
    "case": "counted as wrong for letter case alone; --ignore-case would accept that.",
    "spelling": "counted as wrong for a full stop or the form of the letters alone.",
    "grouping": "counted as wrong for commas in a number alone; --match number would accept that.",
    "order": "counted as wrong for the order of a list alone; --match set would accept that.",
    "case edits": "with edits for letter case alone; --ignore-case would accept that.",
    "punctuation": "with edits for punctuation alone; remove it first if it should not count.",
    "number": "counted as right where the two labels are equal only as numbers, like 007 and 7.",
    "silent": "with an empty or null prediction, read as an empty text; write NA for a crash.",
    "blank": "filtered out for having no value in a --where column.",
}


class Marks:
    def __init__(self, file: str, options: ReadOptions) -> None:
        self._file = file
        self._options = options
        self.rows: Counter[Mark] = Counter()
        #: How many examples the kept rows stand for.
        self.examples = 0
        self._are_all_plain = True
        self._nearly_kept: Counter[Example] = Counter()

    def expect(self, kind: Kind) -> None:
        """Hear of a kind before its first row is added."""
        is_single = kind.example is not None and kind.example.times == 1
        self._are_all_plain &= kind.mark == "kept" and is_single

    def add(self, block: Block) -> None:
        if self._are_all_plain:
            self.rows["kept"] += block.size
            self.examples += block.size
            return
        for code, rows in Counter(block.codes).items():
            kind = block.kinds[code]
            self.rows[kind.mark] += rows
            if kind.example:
                self.examples += rows * kind.example.times
        if self.rows["nearly kept"]:
            self._add_nearly_kept(block)

    def add_filtered(self, rows: int) -> None:
        self.rows["filtered"] += rows

    def rows_read(self) -> int:
        return self.rows.total()

    def rows_kept(self) -> int:
        return self.rows_read() - sum(self.rows[mark] for mark in get_args(LeftOut))

    def notices(self) -> list[str]:
        fate = "each counts as the worst outcome for the bound, and the best for the lower bound."
        if self._options.missing == "drop":
            fate = "they are dropped, so the bound covers the answered examples only."
        texts: dict[Mark, str] = {"missing": f"with a missing value; {fate}", **_NOTICES}
        return [
            f"{self._file}: {rows:,} row{'s' if rows > 1 else ''} {text}"
            for mark, text in texts.items()
            if (rows := self.rows[mark])
        ]

    def doubts(self) -> Iterator[Doubt]:
        if lost := self.rows["lost"]:
            what = f" left out {lost:,} row(s) that lack a result and the value that it tests"
            fix = Message(
                "fill in the column that ", _WHERE, " tests, also for examples that crashed"
            )
            effect = RowsMissing(lost, are_unanswered=True)
            yield Doubt("filtered-rows", Message(f"{self._file}: ", _WHERE, what), fix, effect)
        if self._nearly_kept:
            yield self._nearly_kept_doubt()
        if empty := self.rows["empty"]:
            cause = (
                f"{self._file}: in {empty:,} row(s) an empty prediction matches its label, "
                "which counts as right although the example may have crashed"
            )
            yield Doubt(
                "empty-rows", cause, "write NA as the prediction of those that did", RowsMarked()
            )
        if self._options.has_rival:
            yield from self._near_misses()

    def _add_nearly_kept(self, block: Block) -> None:
        for row, code in enumerate(block.codes):
            if example := block.kinds[code].if_kept:
                cluster = block.clusters[row] if block.clusters else None
                self._nearly_kept[example._replace(cluster=cluster or None)] += example.times

    def _nearly_kept_doubt(self) -> Doubt:
        rows = self.rows["nearly kept"]
        what = f" left out {rows:,} row(s) whose value differs only by letter case or spaces"
        effect: Effect = ExamplesChanged(list(self._nearly_kept.items()))
        if self._options.is_aligned:  # They were not paired, so their differences are not known.
            effect = ExamplesLost([(one.as_missing(), n) for one, n in self._nearly_kept.items()])
        cause = Message(f"{self._file}: ", _WHERE, what)
        return Doubt("filtered-rows", cause, "spell that value in one way", effect)

    def _near_misses(self) -> Iterator[Doubt]:
        found = [mark for mark in get_args(NearMiss) if self.rows[mark]]
        if found:
            rows = sum(self.rows[mark] for mark in found)
            are_wrong = "have edits only for" if self._options.cap else "are wrong only by"
            cause = f"{self._file}: {rows:,} answer(s) {are_wrong} how they are written"
            fix = near_miss_fix(found[0], self._options)
            yield Doubt("near-misses", cause, fix, AnswersNearlyRight())
