"""The values of --map."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from pacbound.errors import InputError, quoted
from pacbound.options import parsers
from pacbound.options.option import Option

Maps = Option[str | Sequence[str] | Mapping[str, object] | None, tuple[str, ...]]


def word_maps(value: object) -> tuple[str, ...]:
    """Return texts of the form WORD=NUMBER, from such texts or a mapping, or refuse them."""
    if isinstance(value, Mapping):
        value = [f"{word}={'NA' if number is None else number}" for word, number in value.items()]
    maps = parsers.several(parsers.text)(value)
    if maps:
        from pacbound.readers.cells import Cells

        words = [Cells().key(parsed_map(one)[0]) for one in maps]
        if twice := [word for word in words if words.count(word) > 1]:
            raise InputError(f"{quoted(twice[0])} is mapped twice; keep one")
    return maps


def parsed_map(text: str) -> tuple[str, Decimal | None]:
    """Return the word and its number, which is None for a missing result."""
    word, _, number = text.rpartition("=")
    if not word.strip():
        raise InputError("write it as WORD=NUMBER, such as tie=0.5 or timeout=NA")
    return word, None if number.strip().upper() == "NA" else parsers.number_or_percent(number)
