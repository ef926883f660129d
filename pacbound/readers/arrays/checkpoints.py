"""Opens a checkpoint: one file of tensors, or the shards that an index lists."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from typing import NamedTuple

from pacbound.errors import FileError, quoted
from pacbound.messages import Text
from pacbound.readers.arrays.tensors import Tensor, tensors_of_file
from pacbound.readers.files import limits
from pacbound.readers.files.source import refusing_damage
from pacbound.results.sources import FileRead, read_whole
from pacbound.saving import path_setting

_SHARD = re.compile(r"(?P<stem>.*)-\d+-of-(?P<shards>\d+)(\.\w+)+")
_NAME_ONE = "name a .safetensors or .npz file, or the .index.json of a sharded checkpoint"
# In a .safetensors file these bytes are part of the header's length, and so are zero.
_HIGH_BYTES = slice(4, 8)


class Checkpoint(NamedTuple):
    tensors: Mapping[str, Tensor]
    sources: list[FileRead]


@contextmanager
def open_checkpoint(path: str, flag: Text) -> Iterator[Checkpoint]:
    """Give all the tensors of a model, or refuse a file that may hold only some of them."""
    with ExitStack() as stack:
        file = stack.enter_context(_opened(path, path_setting(flag, path)))
        head = file.peek(64)[:64]
        if head.lstrip().startswith(b"{") and any(head[_HIGH_BYTES]):
            yield _sharded(path, file, stack)
            return
        if (shard := _SHARD.fullmatch(os.path.basename(path))) and int(shard["shards"]) > 1:
            raise FileError(
                f"{path} is one shard, but every tensor must be paid for; give ",
                flag,
                f" the index, such as {shard['stem']}.safetensors.index.json",
            )
        yield _single(path, file)


def _opened(path: str, place: Text) -> BufferedReader:
    if os.path.exists(path) and not os.path.isfile(path):
        raise FileError(place, f": not a plain file; {_NAME_ONE}")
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
    shard_of = _weight_map(path, index)
    shards = sorted(set(shard_of.values()))
    _require_all_shards(path, shards)
    tensors: dict[str, Tensor] = {}
    sources = [_source(path, "index", index)]
    for shard in shards:
        shard_path = os.path.join(os.path.dirname(path), shard)
        file = stack.enter_context(_opened(shard_path, f"{path}, shard {quoted(shard)}"))
        part = _single(shard_path, file)
        if twice := part.tensors.keys() & tensors.keys():
            raise FileError(f"{path}: two shards hold {quoted(min(twice))}; save the model again")
        tensors |= part.tensors
        sources += part.sources
    if absent := shard_of.keys() - tensors.keys():
        raise FileError(f"{path}: no shard holds {quoted(min(absent))}; save the model again")
    return Checkpoint(tensors, sources)


def _weight_map(path: str, index: BufferedReader) -> Mapping[str, str]:
    """Return the shard of each tensor, or refuse JSON that is no index."""
    with refusing_damage(path, "index of shards"):
        shard_of = json.loads(index.read(100 * limits.MIB)).get("weight_map")
    if not isinstance(shard_of, dict) or set(map(type, shard_of.values())) != {str}:
        raise FileError(f"{path} has no weight_map from tensors to shards; {_NAME_ONE}")
    for shard in shard_of.values():
        if os.path.basename(shard) != shard or "\0" in shard:
            raise FileError(f"{path}: the shard {quoted(shard)} is not beside it; move it there")
    return shard_of


def _require_all_shards(path: str, shards: Collection[str]) -> None:
    for shard in shards:
        if (named := _SHARD.fullmatch(shard)) and int(named["shards"]) > len(shards):
            problem = f"lists {len(shards):,} of {int(named['shards']):,} shards"
            raise FileError(f"{path} {problem}; save the model again")


def _source(path: str, format: str, file: BufferedReader) -> FileRead:
    with refusing_damage(path, "file"):
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return read_whole(path, format, digest, rows=0)
