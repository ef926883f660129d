"""Opens a checkpoint: one file of tensors, or the shards that an index lists."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from typing import NamedTuple

from pacbound.errors import FileError, quoted
from pacbound.messages import Text
from pacbound.readers.arrays import shards
from pacbound.readers.arrays.tensors import Tensor, tensors_of_file
from pacbound.readers.files.source import refusing_damage
from pacbound.results.sources import FileRead, read_whole
from pacbound.saving import path_setting


class Checkpoint(NamedTuple):
    tensors: Mapping[str, Tensor]
    sources: list[FileRead]


@contextmanager
def open_checkpoint(path: str, flag: Text) -> Iterator[Checkpoint]:
    """Give all the tensors of a model, or refuse a file that may hold only some of them."""
    with ExitStack() as stack:
        file = stack.enter_context(_opened(path, path_setting(flag, path)))
        if shards.is_index(file):
            yield _sharded(path, file, stack)
            return
        shards.refuse_named_shard(path, flag)
        yield _single(path, file)


def _opened(path: str, place: Text) -> BufferedReader:
    if os.path.exists(path) and not os.path.isfile(path):
        raise FileError(place, f": not a plain file; {shards.NAME_A_CHECKPOINT}")
    try:
        return open(path, "rb")
    except OSError as error:
        raise FileError(place, f": {error.strerror}; check the path") from None


def _single(path: str, file: BufferedReader) -> Checkpoint:
    found = tensors_of_file(path, file, file.read(64))
    for tensor in found.tensors.values():
        if tensor.entry_bytes > 8:
            raise FileError(tensor.place, f" is of type {tensor.type}; save it as float64")
    return Checkpoint(found.tensors, [_source(path, found.format, file)])


def _sharded(path: str, index: BufferedReader, stack: ExitStack) -> Checkpoint:
    """Return every tensor of every shard, whether or not the index lists it."""
    shard_of = shards.weight_map(path, index)
    tensors: dict[str, Tensor] = {}
    sources = [_source(path, "index", index)]
    for shard in sorted(set(shard_of.values())):
        shard_path = shards.shard_path(path, shard)
        file = stack.enter_context(_opened(shard_path, f"{path}, shard {quoted(shard)}"))
        part = _single(shard_path, file)
        if twice := part.tensors.keys() & tensors.keys():
            raise FileError(f"{path}: two shards hold {quoted(min(twice))}; save the model again")
        tensors |= part.tensors
        sources += part.sources
    if absent := shard_of.keys() - tensors.keys():
        raise FileError(f"{path}: no shard holds {quoted(min(absent))}; save the model again")
    return Checkpoint(tensors, sources)


def _source(path: str, format: str, file: BufferedReader) -> FileRead:
    with refusing_damage(path, "file"):
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return read_whole(path, format, digest, rows=0)
