"""Words and codes that stand for numbers in a column of scores or losses."""

from decimal import Decimal

from pacbound.examples import ONE, ZERO
from pacbound.readers.cells import Cells
from pacbound.rows.read_options import ReadOptions

_VERDICTS = {"pass": ONE, "passed": ONE, "fail": ZERO, "failed": ZERO}


class Words:
    """Letter case matters only between mapped words that differ in nothing else."""

    def __init__(self, options: ReadOptions, cells: Cells, is_score_up_to_one: bool) -> None:
        self._cells = cells
        self._na = {cells.key(text) for text in options.na or ()}
        self._exact = {self._key(word): number for word, number in options.map}
        self._folded: dict[str, Decimal | None] = {**_VERDICTS} if is_score_up_to_one else {}
        folded = [word.casefold() for word in self._exact]
        for word, number in zip(folded, self._exact.values(), strict=True):
            self._folded.pop(word, None)
            if folded.count(word) == 1:
                self._folded[word] = number

    def __contains__(self, cell: str) -> bool:
        if not self._exact:  # Most cells are numbers, whose keys take time.
            return cell.strip().casefold() in self._folded and self._cells.key(cell) not in self._na
        key = self._key(cell)
        return self._cells.key(cell) not in self._na and (
            key in self._exact or key.casefold() in self._folded
        )

    def __getitem__(self, cell: str) -> Decimal | None:
        """Return the number that a word stands for, or None if it marks a missing result."""
        key = self._key(cell)
        return self._exact[key] if key in self._exact else self._folded[key.casefold()]

    def _key(self, text: str) -> str:
        """Codes are compared as numbers. A word such as true stays a word, and is not 1."""
        key = self._cells.key(text)
        return text.strip() if key.isdigit() and text.strip().isalpha() else key
