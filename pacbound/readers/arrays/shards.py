"""The index of a sharded checkpoint, and the files that it lists."""

import glob
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from io import BufferedReader

from pacbound.errors import FileError, quoted
from pacbound.messages import Text
from pacbound.readers.files import limits
from pacbound.readers.files.source import refusing_damage

NAME_A_CHECKPOINT = "name a .safetensors or .npz file, or the .index.json of a sharded checkpoint"

_SHARD = re.compile(r"(?P<stem>.*)-\d+-of-(?P<shards>\d{1,9})(\.\w+)+")
# In a .safetensors file these bytes are part of the header's length, and so are zero.
_HIGH_BYTES = slice(4, 8)
_IN_NO_FILE_NAME = re.compile(r"[\0\ud800-\udfff]")


def is_index(file: BufferedReader) -> bool:
    """Return whether a file that stands at its start holds JSON, and so no tensors."""
    head = file.peek(64)[:64]
    return head.lstrip().startswith(b"{") and any(head[_HIGH_BYTES])


def weight_map(path: str, index: BufferedReader) -> Mapping[str, str]:
    """Return the shard of each tensor, or refuse JSON that does not list them all beside it."""
    shard_of = _listed(path, index)
    shards = set(shard_of.values())
    for shard in sorted(shards):
        if os.path.basename(shard) != shard:
            raise FileError(f"{path}: the shard {quoted(shard)} is not beside it; move it there")
        if (named := _SHARD.fullmatch(shard)) and int(named["shards"]) > len(shards):
            problem = f"lists {len(shards):,} of {int(named['shards']):,} shards"
            raise FileError(f"{path} {problem}; save the model again")
    return shard_of


def shard_path(index_path: str, shard: str) -> str:
    return os.path.join(os.path.dirname(index_path), shard)


def shards_of(path: str) -> list[str]:
    """Return the paths that an index lists. Any other file lists none."""
    if os.path.isfile(path):  # A pipe could be read only once.
        with suppress(OSError, FileError), open(path, "rb") as file:
            if is_index(file):
                shards = set(_listed(path, file).values())
                return [shard_path(path, shard) for shard in sorted(shards)]
    return []


def refuse_named_shard(path: str, flag: Text) -> None:
    """Refuse a file whose name says that it is one shard of several."""
    if (shard := _SHARD.fullmatch(os.path.basename(path))) and int(shard["shards"]) > 1:
        raise _one_shard(path, flag, f"such as {shard['stem']}.safetensors.index.json")


def refuse_listed_shard(path: str, flag: Text) -> None:
    """Refuse a file that an index beside it lists as one shard of several."""
    pattern = os.path.join(glob.escape(os.path.dirname(path)), "*.index.json")
    for index in sorted(glob.glob(pattern)):
        shards = shards_of(index)
        if len(shards) > 1 and shard_path(index, os.path.basename(path)) in shards:
            raise _one_shard(path, flag, index)


def _one_shard(path: str, flag: Text, index: str) -> FileError:
    problem = f"{path} is one shard, but every tensor must be paid for"
    return FileError(f"{problem}; give ", flag, f" the index, {index}")


def _listed(path: str, index: BufferedReader) -> Mapping[str, str]:
    with refusing_damage(path, "index of shards"):
        shard_of = json.loads(index.read(100 * limits.MIB)).get("weight_map")
    if not isinstance(shard_of, dict) or set(map(type, shard_of.values())) != {str}:
        raise FileError(f"{path} has no weight_map from tensors to shards; {NAME_A_CHECKPOINT}")
    for shard in set(shard_of.values()):
        if _IN_NO_FILE_NAME.search(shard):
            raise FileError(f"{path}: {quoted(shard)} is no file's name; save the model again")
    return shard_of
