"""What the text of one cell means."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from pacbound.numerics.rounding import EXACT

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,5})?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d{1,5})?", re.ASCII)
_WHOLE_WITH_COMMA = re.compile(r"-?\d+,00?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_TRUTH = {"true": "1", "false": "0"}
# Only in a column of scores; as labels these words are compared as they stand.
_YES = {"true", "yes", "wahr", "vrai", "verdadero"}
_NO = {"false", "no", "falsch", "faux", "falso"}


class Cells:
    """Reads the cells of one table, whose separator says what a comma can mean."""

    def __init__(self, separator: str | None = None, na: Sequence[str] | None = None) -> None:
        self._separator = separator
        self._na = None if na is None else set(map(self.key, na))

    def is_missing(self, cell: str) -> bool:
        text = cell.strip()
        if not text:
            return True
        if self._na is not None:
            return self.key(text) in self._na
        return text == "NA" or text.lower() in ("nan", "null", "#n/a")

    def key(self, cell: str) -> str:
        """The same text for cells that are equal: 1, 1.0 and TRUE all give "1"."""
        text = cell.strip()
        if not text.isascii():
            return unicodedata.normalize("NFC", text).replace("\xa0", " ")
        if text.isdigit():
            return text.lstrip("0") or "0"
        # Elsewhere "1,2" and "1,20" may be two lists of labels, and must stay different.
        pattern = _DECIMAL_COMMA if self._separator == ";" else _WHOLE_WITH_COMMA
        has_comma = self._separator is not None and pattern.fullmatch(text)
        number = text.replace(",", ".") if has_comma else text
        if len(number) < 380 and _NUMBER.fullmatch(number):
            exact = EXACT.normalize(Decimal(number)) or Decimal(0)
            return format(exact, "f" if abs(exact.adjusted()) < 400 else "e")
        return _TRUTH.get(text.lower(), text)

    def readings(self, cell: str) -> tuple[Decimal, ...]:
        """The numbers that a cell may stand for: none, one, or two for the likes of 1,234."""
        text = cell.strip().replace("\u2212", "-")
        if _NUMBER.fullmatch(text):
            mark, ambiguous = ".", self._separator == ";"
        elif _DECIMAL_COMMA.fullmatch(text):
            mark, ambiguous = ",", True
        else:
            word = text.lower()
            return (Decimal(word in _YES),) if word in _YES or word in _NO else ()
        as_decimal = Decimal(text.replace(",", "."))
        if ambiguous and _MAYBE_THOUSANDS.fullmatch(text):
            return as_decimal, Decimal(text.replace(mark, ""))
        return (as_decimal,)

    def plain(self, cells: Sequence[str]) -> list[Decimal] | None:
        """The numbers in cells of which none leaves any doubt: the usual and the fast case."""
        if self._na is not None or not all(map(_NUMBER.fullmatch, cells)):
            return None
        if self._separator == ";" and any(map(_MAYBE_THOUSANDS.fullmatch, cells)):
            return None
        return list(map(Decimal, cells))

    def as_typed(self, cell: str) -> str:
        """A cell as it would be typed after a flag, with a point for a decimal comma."""
        text = cell.strip()
        number = text.removesuffix("%").strip()
        is_grouped = self._separator != ";" and _MAYBE_THOUSANDS.fullmatch(number)
        return (
            text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(number) and not is_grouped else text
        )


def is_fraction(key: str) -> bool:
    """Whether a key from `Cells.key` is a number that is not whole."""
    return bool(_NUMBER.fullmatch(key)) and ("." in key or "e-" in key)


def is_whole(key: str) -> bool:
    return key.removeprefix("-").isdigit()


def natural_order(key: str) -> tuple[bool, Decimal, str]:
    """Sorts keys that are numbers by size, and before all others."""
    is_number = bool(_NUMBER.fullmatch(key))
    return not is_number, Decimal(key if is_number else 0), key
