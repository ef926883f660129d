"""Decodes a few keys from many lines of JSON at once, at several times the speed of `json`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import UNSET

from pacbound.readers.objects.values import cell_text

_ESCAPED_ASCII = re.compile(r"\\u00[2-7]")
_SCALARS = {str, int, bool, type(None), msgspec.UnsetType}


class ColumnDecoder:
    """Decodes these keys. If they `are_all_keys`, it leaves lines with any other to `json`."""

    def __init__(self, keys: Sequence[str], are_all_keys: bool = False) -> None:
        self._are_all_keys = are_all_keys
        self._keys = {f"key{number}": key for number, key in enumerate(keys)}
        fields = [(name, Any, UNSET) for name in self._keys]
        record = msgspec.defstruct(
            "Record", fields, rename=self._keys, gc=False, forbid_unknown_fields=are_all_keys
        )
        # A float stays the text that it was written as.
        self._decoder = msgspec.json.Decoder(record, float_hook=str)

    def columns(self, lines: str, count: int) -> list[Sequence[str]] | None:
        """Return the cells of each key in `count` lines, or None if a line needs a closer look."""
        # An escape could hide that a key comes twice.
        if self._are_all_keys and "\\" in lines and _ESCAPED_ASCII.search(lines):
            return None
        try:
            records = self._decoder.decode_lines(lines)
        except (ValueError, msgspec.MsgspecError, RecursionError):
            return None
        # msgspec would accept an object that spans lines, or two on one line.
        if len(records) != count or lines.count("}\n{") != count - 1:
            return None
        columns: list[Sequence[str]] = []
        for name, key in self._keys.items():
            values = list(map(attrgetter(name), records))
            cells = _cells(values)
            # It would also keep the last value of a key that comes twice.
            written = lines.count(f'"{key}"')
            if cells is None or written != count - (0 if all(cells) else values.count(UNSET)):
                return None
            columns.append(cells)
        return columns


def _cells(values: list[Any]) -> list[str] | None:
    """Return the cells of these values, or None if one is a list or an object."""
    with suppress(TypeError):  # Raised for anything but text.
        "".join(values)
        return values
    with suppress(TypeError):  # Raised for an absent key.
        # Whole numbers and truth values become text fastest by being written out again.
        text = msgspec.json.encode(values)[1:-1].decode()
        if not any(mark in text for mark in '"[{'):
            return text.replace("null", "").split(",")
    if not set(map(type, values)) <= _SCALARS:
        return None
    return ["" if value is UNSET else cell_text(value) for value in values]
