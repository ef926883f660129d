"""Decodes a few keys from many lines of JSON at once, at several times the speed of `json`."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec

from pacbound.readers.objects.values import cell_text

_SCALARS = {str, int, bool, type(None), msgspec.UnsetType}


class ColumnDecoder:
    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = {f"key{number}": key for number, key in enumerate(keys)}
        fields = [(name, Any, msgspec.UNSET) for name in self._keys]
        record = msgspec.defstruct("Record", fields, rename=self._keys, gc=False)
        # A float stays the text that it was written as.
        self._decoder = msgspec.json.Decoder(record, float_hook=str)

    def columns(self, lines: str, count: int) -> list[Sequence[str]] | None:
        """The cells of each key in `count` lines, or None if any line needs a closer look."""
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
            types = set(map(type, values))
            absent = values.count(msgspec.UNSET) if msgspec.UnsetType in types else 0
            # It would also keep the last value of a key that comes twice.
            if not types <= _SCALARS or lines.count(f'"{key}"') != count - absent:
                return None
            if types == {int}:
                values = list(map(str, values))
            elif types != {str}:
                values = ["" if value is msgspec.UNSET else cell_text(value) for value in values]
            columns.append(values)
        return columns
