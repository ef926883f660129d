"""Named tensors in .npz, .npy and .safetensors files, read a piece at a time.

The safetensors package reads bfloat16 into numpy only by loading the whole file, so its header,
which is plain JSON, is read here.
"""

import json
import math
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacbound.errors import FileError, quoted
from pacbound.messages import Message, Text
from pacbound.readers.files import limits, signatures
from pacbound.readers.files.source import refusing_damage
from pacbound.saving import path_setting

PIECE = 2**16
#: The name of a tensor that has none.
LONE = "array"

_EXPORT = (
    "a pickled checkpoint, which is never loaded; export it with "
    "safetensors.torch.save_file(model.state_dict(), 'weights.safetensors')"
)
_SAFETENSORS_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)
}


class Tensor(NamedTuple):
    """An array whose values are read only when they are asked for."""

    shape: tuple[int, ...]
    #: Its values in row order as float64, PIECE at a time.
    pieces: Callable[[], Iterator[NDArray[np.float64]]]


@contextmanager
def open_tensors(source: Any, flag: Text) -> Iterator[dict[str, Tensor]]:
    """Give the tensors of a file, of a mapping of arrays, or of one array. Refuse bad ones."""
    if not isinstance(source, str):
        arrays = source if isinstance(source, Mapping) else {LONE: source}
        yield {
            str(key): _tensor_of_array(array, Message(flag, f" {key}"))
            for key, array in arrays.items()
        }
        return
    with ExitStack() as stack:
        try:
            file = stack.enter_context(open(source, "rb"))
            head = file.read(64)
        except OSError as error:
            raise FileError(
                path_setting(flag, source), f": {error.strerror}; give a file or a number"
            ) from None
        with refusing_damage(source, "file of tensors"):
            tensors = _tensors_of_file(source, file, head)
        yield tensors


def _tensors_of_file(name: str, file: IO[bytes], head: bytes) -> dict[str, Tensor]:
    """Return the tensors of an open file by name, and refuse a format that is not read."""

    def rewound() -> IO[bytes]:
        file.seek(0)
        return file

    if head.startswith(signatures.NPY):
        return {LONE: _tensor_of_npy(name, rewound)}
    if head.startswith(signatures.ZIP):
        archive = zipfile.ZipFile(file)
        members = archive.namelist()
        if any(member.endswith(".pkl") for member in members):
            raise FileError(f"{name} is {_EXPORT}")
        if len(set(members)) < len(members):
            raise FileError(f"{name} holds two tensors of one name; save it again")
        tensors = {}
        for member in members:
            place = f"{name}, tensor {quoted(member)}"
            opener = partial(archive.open, member)
            tensors[member.removesuffix(".npy")] = _tensor_of_npy(place, opener)
        return tensors
    if head[8:9] == b"{":
        return _tensors_of_safetensors(name, file, int.from_bytes(head[:8], "little"))
    if head.startswith((b"\x80", b"(", b"c")):
        raise FileError(f"{name} is {_EXPORT}")
    signatures.refuse_unsupported(name, head)
    raise FileError(f"{name} is not .npz, .npy or .safetensors; save the weights as one of those")


def _tensor_of_npy(name: str, opener: Callable[[], IO[bytes]]) -> Tensor:
    """Return the tensor in a .npy stream, which `opener` gives from its start. Refuse a bad one."""

    def header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
        if np.lib.format.read_magic(stream) == (1, 0):
            return np.lib.format.read_array_header_1_0(stream)
        return np.lib.format.read_array_header_2_0(stream)

    shape, by_columns, dtype = header(opener())
    _require_numeric(name, dtype)
    if by_columns and math.prod(shape) * dtype.itemsize > limits.MAX_WHOLE_BYTES:
        raise FileError(f"{name} is huge and in Fortran order; save numpy.ascontiguousarray of it")

    def pieces() -> Iterator[NDArray[np.float64]]:
        with refusing_damage(name, "tensor"):
            stream = opener()
            if by_columns:
                yield from _tensor_of_array(np.lib.format.read_array(stream), name).pieces()
                return
            header(stream)
            for piece in _raw_pieces(stream, dtype, math.prod(shape)):
                yield piece.astype(np.float64)
            if stream.read(1):
                raise FileError(f"{name} goes on after its array; save each under its own name")

    return Tensor(shape, pieces)


def _tensors_of_safetensors(name: str, file: IO[bytes], header_bytes: int) -> dict[str, Tensor]:
    """Return the tensors of a .safetensors file, and raise if its header does not fit it."""
    data_bytes = os.fstat(file.fileno()).st_size - 8 - header_bytes
    if data_bytes < 0 or header_bytes > 100 * limits.MIB:
        raise EOFError("its header is cut off")
    file.seek(8)
    entries = json.loads(file.read(header_bytes))
    entries.pop("__metadata__", None)

    def tensor(key: str, entry: Mapping[str, Any]) -> Tensor:
        kind = entry["dtype"]
        shape = tuple(entry["shape"])
        (start, end) = entry["data_offsets"]
        if kind not in _SAFETENSORS_TYPES:
            raise FileError(f"{name}, tensor {quoted(key)} is {quoted(kind)}; save it as floats")
        dtype = np.dtype(_SAFETENSORS_TYPES[kind])
        is_whole = all(type(size) is int and size >= 0 for size in (*shape, start, end))
        if not is_whole or end - start != math.prod(shape) * dtype.itemsize:
            raise ValueError(f"the size of {key} is wrong")

        def pieces() -> Iterator[NDArray[np.float64]]:
            with refusing_damage(name, "safetensors file"):
                file.seek(8 + header_bytes + start)
                for piece in _raw_pieces(file, dtype, math.prod(shape)):
                    if kind == "BF16":  # It is the upper half of a float32.
                        piece = (piece.astype(np.uint32) << 16).view(np.float32)
                    yield piece.astype(np.float64)

        return Tensor(shape, pieces)

    tensors = {key: tensor(key, entry) for key, entry in entries.items()}
    spans = sorted(entry["data_offsets"] for entry in entries.values())
    starts = [start for start, _ in spans]
    ends = [end for _, end in spans]
    if [0, *ends] != [*starts, data_bytes]:
        raise EOFError("it is cut off, or its tensors do not fill it")
    return tensors


def _raw_pieces(stream: IO[bytes], dtype: np.dtype[Any], size: int) -> Iterator[NDArray[Any]]:
    for start in range(0, size, PIECE):
        count = min(PIECE, size - start)
        data = stream.read(count * dtype.itemsize)
        if len(data) < count * dtype.itemsize:
            raise EOFError("it is cut off")
        yield np.frombuffer(data, dtype)


def _tensor_of_array(values: Any, name: Text) -> Tensor:
    with refusing_damage(name, "array"):
        array = np.asarray(values)
    _require_numeric(name, array.dtype)
    starts = range(0, array.size, PIECE)
    return Tensor(array.shape, lambda: (array.flat[i : i + PIECE].astype(float) for i in starts))


def _require_numeric(name: Text, dtype: np.dtype[Any]) -> None:
    if dtype.hasobject:
        raise FileError(name, " holds pickled objects, which are never loaded; use numpy.savez")
    if dtype.kind not in "fiu":
        raise FileError(name, f" is of type {dtype}; save it as floats")
