"""The header of a .safetensors file.

The safetensors package reads bfloat16 into numpy only by loading the whole file, so the header,
which is plain JSON, is read here.
"""

import json
import math
import os
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

from pacbound.errors import FileError, quoted
from pacbound.readers.files import limits

#: The name that numpy or PyTorch has for each type, and the bytes that one entry takes.
_TYPES = {
    "F64": ("float64", 8),
    "F32": ("float32", 4),
    "F16": ("float16", 2),
    "BF16": ("bfloat16", 2),
    "F8_E4M3": ("float8_e4m3fn", 1),
    "F8_E5M2": ("float8_e5m2", 1),
    "F8_E8M0": ("float8_e8m0fnu", 1),
    "BOOL": ("bool", 1),
    **{f"I{8 * size}": (f"int{8 * size}", size) for size in (1, 2, 4, 8)},
    **{f"U{8 * size}": (f"uint{8 * size}", size) for size in (1, 2, 4, 8)},
}


class Entry(NamedTuple):
    """Where one tensor lies in the file."""

    type: str
    entry_bytes: int
    shape: tuple[int, ...]
    offset: int


def read_header(name: str, file: IO[bytes]) -> dict[str, Entry]:
    """Return the entry of each tensor, and raise if the header does not fit the file."""
    file.seek(0)
    header_bytes = int.from_bytes(file.read(8), "little")
    data_bytes = os.fstat(file.fileno()).st_size - 8 - header_bytes
    if data_bytes < 0 or header_bytes > 100 * limits.MIB:
        raise EOFError("its header is cut off")
    listed = json.loads(file.read(header_bytes))
    listed.pop("__metadata__", None)
    entries = {key: _entry(name, key, fields, 8 + header_bytes) for key, fields in listed.items()}
    spans = sorted(fields["data_offsets"] for fields in listed.values())
    starts = [start for start, _ in spans]
    ends = [end for _, end in spans]
    if [0, *ends] != [*starts, data_bytes]:
        raise EOFError("it is cut off, or its tensors do not fill it")
    return entries


def _entry(name: str, key: str, fields: Mapping[str, Any], data_offset: int) -> Entry:
    kind = fields["dtype"]
    shape = tuple(fields["shape"])
    start, end = fields["data_offsets"]
    if kind not in _TYPES:
        raise FileError(f"{name}, tensor {quoted(key)} is {quoted(kind)}; save it as floats")
    type_name, entry_bytes = _TYPES[kind]
    is_whole = all(type(size) is int and size >= 0 for size in (*shape, start, end))
    if not is_whole or end - start != math.prod(shape) * entry_bytes:
        raise ValueError(f"the size of {key} is wrong")
    return Entry(type_name, entry_bytes, shape, data_offset + start)
