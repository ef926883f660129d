"""The chosen fields of a record's JSON, as lines for a script."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pacbound.render.spreadsheet import csv_lines
from pacbound.render.text import JSON_HASHES, printable, with_hashes_escaped, without_commands

# Python refuses to read a far longer number, and no list is this long.
_LONGEST_POSITION = 18


def field_lines(
    records: Iterable[Mapping[str, object]], names: Sequence[str], as_csv: bool
) -> Iterator[str]:
    """Yield a line of values for each record: between tabs, or as CSV below a header."""
    rows = ([_text(_value_at(record, name)) for name in names] for record in records)
    if as_csv:
        yield from map(without_commands, csv_lines([names]))
        yield from map(without_commands, csv_lines(rows))
        return
    for row in rows:
        yield without_commands("\t".join(map(printable, row)) + "\n")


def _value_at(value: object, name: str) -> object:
    """Return the value that a dotted name leads to, or None if this record lacks it."""
    step, _, rest = name.partition(".")
    if isinstance(value, Mapping):
        if name in value:  # A key may hold dots itself, as the name of a tensor does.
            return value[name]
        return _value_at(value.get(step), rest) if rest else None
    is_position = step.isdecimal() and len(step) <= _LONGEST_POSITION
    if isinstance(value, list) and is_position and int(step) < len(value):
        item: object = value[int(step)]
        return _value_at(item, rest) if rest else item
    return None


def _text(value: object) -> str:
    """Return text as it is, null as nothing, and any other value as JSON on one line."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return with_hashes_escaped(json.dumps(value, allow_nan=False), JSON_HASHES)
