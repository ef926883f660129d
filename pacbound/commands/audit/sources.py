"""Finds the files that a stored result names. They may have been moved since."""

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from pacbound.errors import PacboundError
from pacbound.options.call import IN_MEMORY
from pacbound.readers.paths import expand
from pacbound.saving import is_stream


class Finder(NamedTuple):
    #: The folders in which the stored result lies.
    beside: Sequence[str]
    #: What --data gave: a file, a folder, or data in memory.
    data: Iterable[object] | None
    #: False with --no-sources.
    is_wanted: bool

    def find(self, name: str, is_only_one: bool) -> Iterable[object] | None:
        """The plain file, folder or pattern that stands for a name, if one is at hand."""
        data, parts = self.data, PurePosixPath(name.replace("\\", "/")).parts
        if not self.is_wanted:
            return None
        is_folder = isinstance(data, str) and os.path.isdir(data)
        has_its_name = isinstance(data, str) and (os.path.basename(data),) == parts[-1:]
        if data is not None and not is_folder and (is_only_one or has_its_name):
            return data
        if name in ("-", IN_MEMORY) or not parts:
            return None
        # The longest end of the path first, as a report is often moved together with its files.
        ends = [os.path.join(*parts[start:]) for start in range(parts[0] == "/", len(parts))]
        places = [os.path.join(folder, end) for folder in self.beside for end in ends]
        if isinstance(data, str) and is_folder:
            itself = [data] if is_only_one and not os.path.splitext(name)[1] else []
            places = [*(os.path.join(data, end) for end in ends), *itself, *places]
        return next(filter(_is_at_hand, [*places, name]), None)


def _is_at_hand(path: str) -> bool:
    """A device or a pipe is never opened on the word of a stored file."""
    try:
        return all(os.path.isfile(file) and not is_stream(file) for file in expand([path], []))
    except (PacboundError, ValueError):
        return False
